import type { Bridge } from "../../core/bridge.js";
import { parseSettings } from "../../core/settings.js";
import { hourMs } from "../policy.js";
import type { SlackApp } from "./app.js";
import { answerEventsApi } from "./events-api.js";
import { optionsSchema, type SlackOptions } from "./options.js";

/** One Slack app, both ways. Slack's SDKs are loaded when they are first needed. */
export function slackBridge(options: SlackOptions): Bridge {
  const settings = parseSettings(optionsSchema, options, "Invalid Slack bridge");
  const { signingSecret, appToken, apiUrl, policy } = settings;
  let loading: Promise<SlackApp> | undefined;
  const app = (): Promise<SlackApp> => (loading ??= import("./app.js").then(({ SlackApp }) => new SlackApp(settings)));

  const bridge: Bridge = {
    subscription: "replies",
    policy: { maxDelayMs: 300_000, giveUpAfterMs: 24 * hourMs, ...policy },
    render: async ({ message }) => (await import("./render.js")).renderParts(message?.parts ?? []),
    send: async (piece) => (await app()).send(piece),
    find: async (piece) => (await app()).find(piece),
  };
  if (signingSecret) {
    bridge.handle = (request, host) =>
      answerEventsApi(request, signingSecret, async (payload) => (await app()).receive(payload, host));
  }
  if (appToken) {
    bridge.listen = async (host, signal) => {
      const [{ runSocketMode }, loaded] = await Promise.all([import("./socket-mode.js"), app()]);
      await runSocketMode({
        appToken,
        apiUrl,
        log: host.log,
        signal,
        receive: (payload) => loaded.receive(payload, host),
      });
    };
  }
  return bridge;
}
