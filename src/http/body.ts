import { limits } from "../core/body.js";
import { parseJson } from "../core/json.js";
import { bytesPerValue, type JsonShape, shapeOf } from "../core/json-shape.js";
import { HttpError } from "./errors.js";
import type { Call } from "./route.js";

type Receiver = Pick<Call, "context" | "hold">;

/** Room for the largest message from an encoder that escapes everything beyond ASCII. */
export const maxBodyBytes = 4 * limits.bodyBytes;

const shapeLimits: [keyof JsonShape, number, string][] = [
  ["values", 250_000, "keys and values"],
  ["depth", 256, "nested levels"],
  ["impliedDigits", limits.bodyBytes, "digits in the form of exponents"],
];

/** What a Buffer costs beside its bytes, which counts when a body comes one byte at a time. */
const chunkOverhead = 256;
const shortBodyBytes = 32_000;

/** The request's body as it arrives. The first `keptBytes` of it are counted as staying in memory. */
export async function* receive({ context, hold }: Receiver, keptBytes: number): AsyncGenerator<Buffer, void> {
  const { incoming } = context.env;
  let size = 0;
  try {
    for await (const chunk of incoming.iterator({ destroyOnReturn: false })) {
      if (size < keptBytes) hold.take(chunk.length + chunkOverhead);
      size += chunk.length;
      yield chunk;
    }
  } catch (error) {
    throw incoming.readableAborted ? new HttpError("YK400", "the request was cut off") : error;
  }
}

/** Reads a whole body, refusing it as soon as it is known to be too long. */
export async function readBytes(
  receiver: Receiver & Pick<Call, "services">,
  tenantId: string,
  maxBytes: number,
): Promise<Buffer> {
  const tooLarge = (): HttpError => new HttpError("YK413", `the request body is over the limit of ${maxBytes} bytes`);
  if (Number(receiver.context.req.header("Content-Length")) > maxBytes) throw tooLarge();
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of receive(receiver, maxBytes)) {
    size += chunk.length;
    if (size > maxBytes) throw tooLarge();
    chunks.push(chunk);
    // A short body does not wait behind its tenant's long ones.
    if (size > shortBodyBytes) await receiver.services.intake.read(tenantId, chunk.length);
  }
  return Buffer.concat(chunks);
}

/** Parses a body only once it is known that the result will fit in the caller's share. */
export async function readJson(call: Receiver & Pick<Call, "caller" | "services">, maxBytes: number): Promise<unknown> {
  const { hold, caller, services } = call;
  const bytes = await readBytes(call, caller.tenantId, maxBytes);
  // The text is there again as values, as the statement's argument and, for a write, as the answer.
  const copies = 3 * bytes.length;
  await services.pace.wait(caller.tenantId, copies);
  const text = orMalformed(() => new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  const shape = shapeOf(text);
  for (const [measure, limit, name] of shapeLimits) {
    if (shape[measure] > limit) throw new HttpError("YK413", `the request body is over the limit of ${limit} ${name}`);
  }
  hold.take(copies + bytesPerValue * shape.values);
  await services.pace.wait(caller.tenantId, bytesPerValue * shape.values);
  return orMalformed(() => parseJson(text || "{}"));
}

function orMalformed<Value>(read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    throw new HttpError("YK400", `the request body must be JSON in UTF-8: ${(error as Error).message}`);
  }
}
