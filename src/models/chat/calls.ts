import { randomUUID } from "node:crypto";
import { JSONParseError } from "@ai-sdk/provider";
import { type Fields, fieldsOf, listOf, stringOf } from "../../core/fields.js";
import { parseJson, stringifyJson } from "../../core/json.js";
import type { ProviderCall } from "../exchange.js";
import { maxEventCharacters, tooLarge } from "../wire/events.js";

interface Call {
  id: string;
  name: string;
  input: string;
  signature: string;
}

/** What a call costs to keep, besides its text. */
const callCharacters = 1000;

/** Puts tool calls together from their pieces, which servers number and name in many ways. */
export class ChatCalls {
  readonly #emit: ProviderCall["emit"];
  readonly #onOutput: ProviderCall["request"]["onOutput"];
  readonly #calls: Call[] = [];
  /** The latest call under each index and each id. */
  readonly #places = new Map<number | string, Call>();
  #size = 0;

  /** Pieces are held back until the end, so each is counted with `onOutput` as it comes. */
  constructor(emit: ProviderCall["emit"], onOutput?: ProviderCall["request"]["onOutput"]) {
    this.#onOutput = onOutput;
    this.#emit = emit;
  }

  take(delta: Fields, source: string): void {
    let exact: string[] | undefined;
    for (const [at, piece] of piecesOf(delta).entries()) {
      const { name, arguments: given } = fieldsOf(piece.function);
      let input = stringOf(given);
      if (typeof given === "object" && given !== null) {
        // JSON.parse has rounded its numbers.
        exact ??= exactArguments(source);
        input = exact[at] ?? "";
      }
      const { google, vertex } = fieldsOf(piece.extra_content);
      const signature = stringOf(fieldsOf(google ?? vertex).thought_signature);
      this.#add(
        piece.index,
        { id: stringOf(piece.id), name: stringOf(name), input, signature },
        typeof given === "string",
      );
    }
  }

  end(): void {
    for (const { id, name, input, signature } of this.#calls) {
      if (!name && !input) continue;
      this.#emit({
        type: "tool-call",
        toolCallId: id || `call_${randomUUID().replaceAll("-", "")}`,
        toolName: name,
        input: input || "{}",
        ...(signature && { providerMetadata: { compatible: { thoughtSignature: signature } } }),
      });
    }
  }

  #add(index: unknown, { id, name, input, signature }: Call, isFragment: boolean): void {
    const isNumbered = typeof index === "number";
    let call = isNumbered ? this.#places.get(index) : (this.#places.get(id) ?? this.#calls.at(-1));
    // Some servers give every call the index 0, and some give none. A name under another id then starts a new call.
    if (!call || (name && call.name && (id ? id !== call.id : !isNumbered))) {
      call = { id, name, input: "", signature };
      this.#calls.push(call);
      this.#size += callCharacters;
    }
    call.id ||= id;
    call.name ||= name;
    call.signature ||= signature;
    // An empty object may stand in for arguments that follow.
    call.input = (call.input === "{}" || !isFragment) && input.trim() ? input : call.input + input;
    if (call.id) this.#places.set(call.id, call);
    if (isNumbered) this.#places.set(index, call);
    this.#onOutput?.(input.length);
    this.#size += id.length + name.length + input.length + signature.length;
    if (this.#size > maxEventCharacters) throw tooLarge("tool calls");
  }
}

/** What a chunk adds to the answer. A server that does not stream sends the whole `message` in its place. */
export function deltaOf(chunk: Fields): Fields {
  const { delta, message } = fieldsOf(listOf(chunk.choices)[0]);
  return fieldsOf(delta ?? message);
}

/** `function_call` is the protocol's older form, for a single call. */
function piecesOf({ tool_calls: calls, function_call: call }: Fields): Fields[] {
  const pieces = listOf(calls).map(fieldsOf);
  return pieces.length === 0 && call ? [{ index: 0, function: call }] : pieces;
}

function exactArguments(source: string): string[] {
  try {
    const chunk = parseJson<unknown>(source);
    const pieces = piecesOf(deltaOf(fieldsOf(Array.isArray(chunk) ? chunk[0] : chunk)));
    return pieces.map((piece) => stringifyJson(fieldsOf(piece.function).arguments));
  } catch (cause) {
    throw new JSONParseError({ text: "", cause });
  }
}
