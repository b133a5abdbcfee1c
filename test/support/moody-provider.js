import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

export const goodKey = "good-key-0123456789";

export const refusal = (status, message, headers) => ({ status, message, headers });

/**
 * A Chat Completions server that answers `re: TEXT`, and refuses any key but `goodKey`. `mood(request)` may give a
 * `refusal`, "reset" to drop the connection, or "break" to end the stream after its first words.
 * `requests` has every request's `model`, `text`, `at` and `status`.
 */
export async function startMoodyProvider(t, mood = () => undefined) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const { model, messages } = await json(incoming);
    const text = [messages.at(-1).content].flat().map((part) => part.text ?? part);
    const request = {
      model,
      text: text
        .join("")
        .replace(/<[^>]*>/g, "")
        .trim(),
      at: Date.now(),
    };
    const hasKey = incoming.headers.authorization === `Bearer ${goodKey}`;
    const reaction = hasKey ? mood(request) : refusal(401, "Incorrect API key provided");
    requests.push({ ...request, status: reaction?.status ?? reaction ?? 200 });
    if (reaction === "reset") return incoming.socket.destroy();
    if (reaction?.status) {
      response.writeHead(reaction.status, { "content-type": "application/json", ...reaction.headers });
      return response.end(JSON.stringify({ error: { message: reaction.message } }));
    }
    const send = (chunk) => response.write(`data: ${JSON.stringify({ id: "chat", model, ...chunk })}\n\n`);
    response.writeHead(200, { "content-type": "text/event-stream" });
    send({ choices: [{ index: 0, delta: { role: "assistant", content: "re: " } }] });
    if (reaction === "break") return response.end();
    send({ choices: [{ index: 0, delta: { content: request.text }, finish_reason: "stop" }] });
    send({ choices: [], usage: { prompt_tokens: 100, completion_tokens: 10 } });
    response.end("data: [DONE]\n\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => {
    server.close();
    server.closeAllConnections();
  });
  const url = `http://127.0.0.1:${server.address().port}/v1`;
  return { url, requests, env: { YOKE_OPENAI_COMPATIBLE_URL: url, YOKE_OPENAI_COMPATIBLE_API_KEY: goodKey } };
}
