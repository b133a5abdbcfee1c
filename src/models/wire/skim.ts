import { InvalidResponseDataError, type LanguageModelV3, type LanguageModelV3StreamPart } from "@ai-sdk/provider";
import { type Fields, fieldsOf } from "../../core/fields.js";
import type { Environment } from "../../core/settings.js";
import { type Exchange, sdkExchange } from "../exchange.js";
import { readEvents } from "./events.js";
import { quoteLongNumbers, unquoteLongNumbers } from "./exact-args.js";
import { post } from "./post.js";

/** The text that an event adds to a block of text or reasoning, if that is all that it does. */
export type DeltaReader = (event: Fields) => { block: string; text: unknown } | undefined;

type DeltaPart = Extract<LanguageModelV3StreamPart, { type: "text-delta" | "reasoning-delta" }>;

/** Deltas of one block with no other event between them. */
interface Run {
  block: string;
  first: string;
  /** What came before the SDK had read the first. */
  early: string[];
  /** What the SDK made of the first. */
  part?: DeltaPart;
}

/**
 * Calls a provider through its AI SDK package, but spares that package nearly every event. The SDK gets the first delta
 * of each run, and the others are emitted as copies of the part that it made. So it still writes the request and reads
 * all that is rare, and only the protocol's deltas are known here.
 */
export function skimmingExchange(
  env: Environment,
  modelWith: (fetch: typeof globalThis.fetch) => LanguageModelV3,
  readDelta?: DeltaReader,
): Exchange {
  return async (call) => {
    const awaited: Run[] = [];
    let run: Run | undefined;
    let failure: { error: unknown } | undefined;
    let stop: (() => void) | undefined;

    function isSkimmed(event: Fields): boolean {
      // For a format, the SDK may hold text back.
      const delta = call.options.responseFormat ? undefined : readDelta?.(event);
      if (typeof delta?.text !== "string") run = undefined;
      else if (run?.block === delta.block) {
        if (run.part) call.emit({ ...run.part, delta: delta.text });
        else run.early.push(delta.text);
        return true;
      } else if (delta.text !== "") {
        run = { block: delta.block, first: delta.text, early: [] };
        awaited.push(run);
      }
      return false;
    }

    function emit(part: LanguageModelV3StreamPart): void {
      const [next] = awaited;
      if (next && (part.type === "text-delta" || part.type === "reasoning-delta") && part.delta === next.first) {
        awaited.shift();
        next.part = part;
        for (const delta of [next.first, ...next.early.splice(0)]) call.emit({ ...part, delta });
      } else if (part.type === "finish" && awaited.some(({ early }) => early.length > 0)) {
        throw new InvalidResponseDataError({ data: undefined, message: "A part of the answer had no place in it" });
      } else call.emit(part.type === "tool-call" ? { ...part, input: unquoteLongNumbers(part.input) } : part);
    }

    const fetch: typeof globalThis.fetch = async (url, init) => {
      const request = { headers: fieldsOf(init?.headers) as Record<string, string>, body: String(init?.body) };
      const body = await post(env, { ...request, url: new URL(String(url)), signal: call.options.abortSignal });
      stop = () => body.destroy();
      const events = new ReadableStream<Uint8Array>({
        async start(controller) {
          await readEvents(body, (event, source) => {
            if (isSkimmed(event)) return;
            controller.enqueue(Buffer.from(`data: ${quoteLongNumbers(source).replace(/[\r\n]/g, " ")}\n\n`));
          }).catch((error: unknown) => {
            failure = { error };
          });
          controller.close();
        },
      });
      return new Response(events, { headers: { "content-type": "text/event-stream" } });
    };

    try {
      // An answer that has failed here is not the SDK's to finish.
      await sdkExchange(modelWith(fetch))({ ...call, emit: (part) => failure ?? emit(part) });
    } catch (error) {
      failure ??= { error };
    } finally {
      stop?.();
    }
    if (failure) throw failure.error;
  };
}
