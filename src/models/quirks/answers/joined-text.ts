import type { LanguageModelV3StreamPart } from "@ai-sdk/provider";
import type { Quirk } from "../../exchange.js";

type TextEnd = Extract<LanguageModelV3StreamPart, { type: "text-end" }>;

/** Anthropic starts a new block at each citation, in mid-sentence. Blocks that follow each other are one text. */
export const joinedText: Quirk = (next) => async (call) => {
  let ended: TextEnd | undefined;
  let joined: { id: string; to: string } | undefined;
  const endBlock = () => {
    // A citation belongs to the few words of its own block.
    if (ended) call.emit(ended.providerMetadata?.anthropic?.citations ? { type: "text-end", id: ended.id } : ended);
    ended = undefined;
  };

  await next({
    ...call,
    emit(part) {
      if (part.type === "text-start") {
        joined = ended && !part.providerMetadata ? { id: part.id, to: ended.id } : undefined;
        if (joined) ended = undefined;
        if (joined) return;
      }
      if (part.type !== "source" && part.type !== "raw") endBlock();
      if (part.type !== "text-delta" && part.type !== "text-end") return call.emit(part);
      const renamed = joined?.id === part.id ? { ...part, id: joined.to } : part;
      if (renamed.type === "text-end") ended = renamed;
      else call.emit(renamed);
    },
  });
  endBlock();
};
