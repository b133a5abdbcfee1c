import type { Environment } from "../../core/settings.js";
import type { Exchange } from "../exchange.js";
import { readEvents } from "../wire/events.js";
import { post } from "../wire/post.js";
import { ChatAnswer } from "./answer.js";
import { chatRequest } from "./request.js";

/** Chat Completions, with no SDK between. It is the protocol that servers follow most loosely. */
export function chatExchange(env: Environment, baseURL: string, apiKey: string | undefined, modelId: string): Exchange {
  const url = new URL(baseURL);
  url.pathname = `${url.pathname.replace(/\/$/, "")}/chat/completions`;
  const headers = {
    "content-type": "application/json",
    "user-agent": "yoke-pg",
    ...(apiKey && { authorization: `Bearer ${apiKey}` }),
  };
  let saysStop = false;
  return async ({ request, options, emit }) => {
    const body = JSON.stringify(chatRequest(modelId, options));
    const answer = new ChatAnswer(emit, request.onOutput);
    const events = await post(env, { url, headers, body, signal: options.abortSignal });
    const isDone = await readEvents(events, (event, source) => answer.take(event, source));
    saysStop ||= answer.reason === "stop";
    // Some servers never say why they stopped. From one that does, an answer without a reason has broken off.
    if (isDone && !saysStop) answer.reason ??= "stop";
    answer.end();
  };
}
