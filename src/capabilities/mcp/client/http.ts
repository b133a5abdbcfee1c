import { type FetchLike, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { createParser } from "eventsource-parser";
import type { HeaderValues } from "../settings.js";
import { errorFor, forClient, forServer, headersForServer, maxMessageBytes, tooLarge } from "./wire.js";

export function httpTransport(url: string, headers: HeaderValues): StreamableHTTPClientTransport {
  return new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers }, fetch: fetchThroughWire });
}

class TooLargeError extends Error {}

const fetchThroughWire: FetchLike = async (url, init = {}) => {
  const headers = new Headers(init.headers);
  // Unless it resumes an answer, a GET only listens for news, and would hold a socket for each session.
  if (init.method === "GET" && !headers.has("last-event-id")) {
    return new Response(null, { status: 405 });
  }
  const sent = typeof init.body === "string" ? forServer(init.body) : undefined;
  const id: unknown = sent && JSON.parse(sent).id;
  const response = await fetch(url, { ...init, headers: headersForServer(headers), body: sent });
  if (!response.body) return response;
  if (response.ok && /^text\/event-stream/i.test(response.headers.get("content-type") ?? "")) {
    return new Response(streamOf(events(response.body, id)), response);
  }
  let text = "";
  try {
    for await (const piece of textOf(response.body)) text += piece;
  } catch (error) {
    if (!(error instanceof TooLargeError)) throw error;
    text = errorFor(id, tooLarge);
  }
  return new Response(forClient(text).text, response);
};

async function* textOf(body: ReadableStream<Uint8Array>): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let bytes = 0;
  for await (const chunk of body) {
    bytes += chunk.length;
    if (bytes > maxMessageBytes) throw new TooLargeError();
    yield decoder.decode(chunk, { stream: true });
  }
}

/** A stream's events up to its answer. One that ends too soon and cannot be resumed gets an error as its answer. */
async function* events(body: ReadableStream<Uint8Array>, requestId: unknown): AsyncGenerator<string> {
  const ready: string[] = [];
  let isAnswered = false;
  let canResume = false;
  const parser = createParser({
    onRetry: (ms) => ready.push(`retry: ${ms}\n\n`),
    onEvent({ id, event = "message", data }) {
      const { text, isAnswer } = forClient(data);
      canResume ||= Boolean(id);
      isAnswered ||= isAnswer && event === "message";
      ready.push(`${id ? `id: ${id}\n` : ""}event: ${event}\ndata: ${text.replaceAll("\n", "\ndata: ")}\n\n`);
    },
  });
  let reason: string | undefined;
  try {
    for await (const piece of textOf(body)) {
      parser.feed(piece);
      yield* ready.splice(0);
      if (isAnswered) return;
    }
  } catch (error) {
    if (error instanceof TooLargeError) reason = tooLarge;
  }
  if (requestId !== undefined && (reason || !canResume)) {
    yield `data: ${errorFor(requestId, reason ?? "broke off its answer")}\n\n`;
  }
}

function streamOf(texts: AsyncGenerator<string>): ReadableStream<Uint8Array> {
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await texts.next();
      if (done) controller.close();
      else controller.enqueue(Buffer.from(value));
    },
  });
}
