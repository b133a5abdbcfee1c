import { once } from "node:events";
import { createServer } from "node:http";
import { text as read } from "node:stream/consumers";
import { createParser } from "eventsource-parser";

/** Left to itself, the model starts most answers with a copy of the tag around its input. */
const noTags = { logit_bias: [["<", false]] };

/**
 * Stands between Yoke and a Chat Completions server, and passes each answer on as it comes. `exchanges` has what Yoke
 * sent and what the server said, as `{ sent, status, error, text, calls, finishReason, usage }`.
 * `addOnce` holds fields to add to the next request. While `beforeEnd` is a pending promise, no answer ends.
 */
export async function startRelay(t, upstreamUrl) {
  async function pass(request, response) {
    // With a fixed time in its prompts, the model says the same on every run.
    const asked = (await read(request)).replace(/ at=\\"\w+ [\d: -]+ UTC/g, ' at=\\"Monday 2027-01-04 09:00 UTC');
    const exchange = { sent: JSON.parse(asked), text: "", calls: [] };
    relay.exchanges.push(exchange);
    const body = JSON.stringify({ ...exchange.sent, ...noTags, ...relay.addOnce });
    relay.addOnce = undefined;
    const answer = await fetch(upstreamUrl + request.url, { method: "POST", body });
    exchange.status = answer.status;
    response.writeHead(answer.status, { "content-type": answer.headers.get("content-type") });
    if (!answer.ok) {
      const text = await answer.text();
      exchange.error = JSON.parse(text).error;
      return response.end(text);
    }
    const parser = createParser({ onEvent: ({ data }) => data === "[DONE]" || record(exchange, JSON.parse(data)) });
    for await (const text of answer.body.pipeThrough(new TextDecoderStream())) {
      parser.feed(text);
      const [, open, done] = /^(.*?)(data: \[DONE\]\s*)?$/s.exec(text);
      response.write(open);
      if (done) await relay.beforeEnd;
      if (done) response.write(done);
    }
    response.end();
  }

  const server = createServer((request, response) => pass(request, response).catch(() => response.destroy()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => server.close().closeAllConnections());
  const relay = { url: `http://127.0.0.1:${server.address().port}`, exchanges: [] };
  return relay;
}

function record(exchange, { choices: [choice] = [], usage, error }) {
  exchange.error ??= error;
  exchange.usage ??= usage;
  exchange.finishReason ??= choice?.finish_reason;
  exchange.text += choice?.delta.content ?? "";
  for (const { index, id, function: part } of choice?.delta.tool_calls ?? []) {
    exchange.calls[index] ??= { id, name: part.name, input: "" };
    exchange.calls[index].input += part.arguments ?? "";
  }
}
