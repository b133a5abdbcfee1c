import { randomUUID } from "node:crypto";
import type { LanguageModelV3StreamPart as StreamPart } from "@ai-sdk/provider";
import type { Quirk } from "../../../exchange.js";
import { anyOf, type Markup, type Reading } from "./markup.js";
import { TextBlock } from "./text-block.js";

/** Takes each kind of markup out of a model's text, in the order given, before a draft or an answer has it. */
export function withoutMarkup(kinds: Markup[]): Quirk {
  return (next) => {
    const markers = anyOf(...kinds.map((kind) => kind.markers));
    return async (call) => {
      let block: TextBlock | undefined;
      let written: Reading["calls"] = [];
      let hasProperCalls = false;

      function endBlock(ending: "whole" | "cut"): void {
        const calls = block ? block.end(ending) : [];
        written = written && calls && [...written, ...calls];
        block = undefined;
      }

      function finish(part: Extract<StreamPart, { type: "finish" }>): void {
        const isWhole = part.finishReason.unified === "stop" || part.finishReason.unified === "tool-calls";
        endBlock(isWhole ? "whole" : "cut");
        // Some servers pass on both the text of a call and the call that they made of it.
        const calls = hasProperCalls ? [] : written;
        for (const each of calls ?? []) call.emit({ type: "tool-call", toolCallId: randomUUID(), ...each });
        call.emit(calls || !isWhole ? part : { ...part, finishReason: { ...part.finishReason, unified: "error" } });
      }

      await next({
        ...call,
        emit(part) {
          if (part.type === "finish") return finish(part);
          if (part.type === "tool-call" && !part.providerExecuted) hasProperCalls = true;
          if (part.type !== "text-start" && part.type !== "text-delta" && part.type !== "text-end")
            return call.emit(part);
          if (part.type === "text-start" || part.id !== block?.id) endBlock("whole");
          block ??= new TextBlock(part.id, kinds, markers, call);
          block.add(part);
        },
      });
    };
  };
}
