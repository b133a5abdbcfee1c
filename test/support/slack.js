import { createHmac, randomUUID } from "node:crypto";
import { createEmulator } from "emulate";
import { WebSocketServer } from "ws";
import { startFaultyServer } from "./faulty-server.js";

const tokens = { bot: "xoxb-test-bot", ada: "xoxp-test-ada", bob: "xoxp-test-bob" };
export const signingSecret = "test-signing-secret";
export const appToken = "xapp-test-app";

/** The headers that Slack would send this body with. */
export function signed(body, { secret = signingSecret, timestamp = Math.floor(Date.now() / 1000) } = {}) {
  const signature = createHmac("sha256", secret).update(`v0:${timestamp}:${body}`).digest("hex");
  return { "x-slack-request-timestamp": String(timestamp), "x-slack-signature": `v0=${signature}` };
}

/**
 * A workspace in a third party's emulator of Slack's Web API, with a bot and the users `ada` and `bob`. In front of it
 * is `proxy`, a faulty server that also stands in for Socket Mode, which the emulator lacks. `options` is for
 * `slackBridge`, and can pass through JSON. It closes at the teardown of `t`. Without a `t`, call `close`.
 */
export async function startSlack(t, { tenantId = "acme", agent = "agent" } = {}) {
  const emulator = await createEmulator({
    service: "slack",
    port: 0,
    seed: {
      slack: {
        users: Object.keys(tokens).map((name) => ({ name })),
        channels: [{ name: "support" }],
        tokens: Object.entries(tokens).map(([user, token]) => ({ user, token })),
      },
    },
  });
  const origin = `http://127.0.0.1:${new URL(emulator.url).port}`;
  const proxy = await startFaultyServer(null, async ({ path, headers, body }) => {
    if (path === "/api/apps.connections.open") return { body: { ok: true, url: proxy.url.replace("http", "ws") } };
    const { authorization, "content-type": type = "" } = headers;
    const answer = await fetch(origin + path, {
      method: "POST",
      headers: { authorization, "content-type": type },
      body,
    });
    return { status: answer.status, headers: { "content-type": "application/json" }, body: await answer.text() };
  });

  const acknowledged = [];
  const sockets = new WebSocketServer({ server: proxy.http }).on("connection", (socket) => {
    socket.on("error", () => {}).on("message", (data) => acknowledged.push(JSON.parse(data).envelope_id));
    socket.send(JSON.stringify({ type: "hello" }));
  });

  async function close() {
    for (const socket of sockets.clients) socket.terminate();
    proxy.close();
    await emulator.close();
  }
  t?.teardown(close);

  /** Calls the emulator as a user, past the proxy. */
  async function api(user, method, args = {}) {
    const headers = { authorization: `Bearer ${tokens[user]}`, "content-type": "application/json" };
    const answer = await (
      await fetch(`${origin}/api/${method}`, { method: "POST", headers, body: JSON.stringify(args) })
    ).json();
    if (!answer.ok) throw new Error(`${method}: ${answer.error}`);
    return answer;
  }

  const ids = {};
  for (const user of Object.keys(tokens)) ids[user] = (await api(user, "auth.test")).user_id;
  const team = (await api("bot", "auth.test")).team_id;
  const support = (await api("bot", "conversations.list")).channels.find(({ name }) => name === "support").id;
  const direct = (await api("ada", "conversations.open", { users: ids.bot })).channel.id;

  const envelope = (event, fields) => ({
    type: "event_callback",
    event_id: `Ev${randomUUID()}`,
    team_id: team,
    authorizations: [{ team_id: team, user_id: ids.bot, is_bot: true }],
    event,
    ...fields,
  });

  return {
    ...{ proxy, api, ids, team, support, direct, envelope, acknowledged, close },
    sockets: sockets.clients,
    mention: `<@${ids.bot}>`,
    options: {
      signingSecret,
      apiUrl: `${proxy.url}/api/`,
      workspaces: { [team]: { tenantId, agent, botToken: tokens.bot } },
    },

    /** Posts as a user, and gives the event that Slack would send for it. */
    async write(text, { user = "ada", channel = support, thread_ts, ...fields } = {}) {
      const { ts } = await api(user, "chat.postMessage", { channel, thread_ts, text: text || "(a file)" });
      const channel_type = channel === direct ? "im" : "channel";
      return { type: "message", user: ids[user], channel, channel_type, thread_ts, ts, text, ...fields };
    },

    /** Sends an event to an Events API endpoint, and gives the response. */
    send(url, event, fields) {
      const body = JSON.stringify(envelope(event, fields));
      return fetch(url, { method: "POST", headers: signed(body), body });
    },

    /** Sends an event over the latest Socket Mode connection, and gives the id that will acknowledge it. */
    push(event) {
      const id = randomUUID();
      [...sockets.clients]
        .at(-1)
        .send(JSON.stringify({ type: "events_api", envelope_id: id, payload: envelope(event) }));
      return id;
    },

    /** The bot's posts under a message, oldest first. Without `ts`, those on the channel's main line. */
    async replies({ channel, ts }) {
      const { messages } = await api("ada", ts ? "conversations.replies" : "conversations.history", {
        channel,
        ts,
        limit: 1000,
      });
      return messages.filter(({ user }) => user === ids.bot).sort((a, b) => a.ts.localeCompare(b.ts));
    },
  };
}
