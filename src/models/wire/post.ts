import { STATUS_CODES } from "node:http";
import type { Readable } from "node:stream";
import { APICallError } from "@ai-sdk/provider";
import { ModelError, messageOf } from "../../core/errors.js";
import type { Environment } from "../../core/settings.js";
import { dispatcherFor, noTimeouts } from "./dispatcher.js";

const maxErrorBytes = 65_536;

export interface Post {
  url: URL;
  headers: Record<string, string>;
  body: string;
  signal: AbortSignal | undefined;
}

/** Sends a request, and gives the body of its answer. Any status but 2xx throws, as it does in the AI SDK. */
export async function post(env: Environment, { url, headers, body, signal }: Post): Promise<Readable> {
  const target = { origin: url.origin, path: url.pathname + url.search };
  const failure = { url: url.href, requestBodyValues: undefined };
  const response = await dispatcherFor(env)
    .request({ ...target, ...noTimeouts, method: "POST", headers, body, signal })
    .catch((cause: NodeJS.ErrnoException) => {
      signal?.throwIfAborted();
      const message = `Cannot connect to the provider: ${messageOf(cause) || cause.code}`;
      throw new APICallError({ ...failure, message, cause, isRetryable: true });
    });
  const { statusCode } = response;
  // Whoever reads the body sees its error. One that comes when nobody is reading must not end the process.
  response.body.on("error", () => {});
  if (statusCode < 300) return response.body;

  const responseBody = await startOf(response.body);
  const responseHeaders = Object.fromEntries(Object.entries(response.headers).map(([name, v]) => [name, String(v)]));
  // A redirect that was followed would take the key with it.
  if (statusCode < 400) {
    const place = responseHeaders.location?.split("?")[0]?.slice(0, 200);
    throw new ModelError("permanent", `The model's base URL redirects to ${place}: give the final address`);
  }
  throw new APICallError({
    ...failure,
    message: STATUS_CODES[statusCode] ?? "",
    statusCode,
    responseHeaders,
    responseBody,
  });
}

async function startOf(body: Readable): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of body) {
      chunks.push(chunk);
      bytes += chunk.length;
      if (bytes >= maxErrorBytes) break;
    }
  } catch {
    // The status says enough.
  }
  return Buffer.concat(chunks).toString("utf8", 0, maxErrorBytes);
}
