import type { LanguageModelV3Source, LanguageModelV3StreamPart } from "@ai-sdk/provider";
import { isWebAddress, sourceLink } from "../../../core/source-link.js";
import type { Quirk } from "../../exchange.js";
import { Revision } from "../../revision.js";

const maxSources = 20;

/** Lists the sources that a provider names at the end of the answer's text, where every kind of reader sees them. */
export const sources: Quirk = (next) => async (call) => {
  const named: LanguageModelV3Source[] = [];
  let text = "";
  /** The last text block stays open, since sources can come after it. */
  let end: Extract<LanguageModelV3StreamPart, { type: "text-end" }> | undefined;

  await next({
    ...call,
    emit(part) {
      if (part.type === "source") named.push(part);
      else if (part.type === "text-delta") text += part.delta;
      else if (part.type === "raw" && part.rawValue instanceof Revision) text = part.rawValue.text;
      else if (part.type === "text-start" && end) {
        call.emit(end);
        end = undefined;
      }
      if (part.type === "text-end") end = part;
      else call.emit(part);
    },
  });
  if (!end) return;
  const list = named.length > 0 && text.trim() && listOf(named, text);
  if (list) call.emit({ type: "text-delta", id: end.id, delta: `\n\n${list}` });
  call.emit(end);
};

function listOf(named: LanguageModelV3Source[], text: string): string {
  // Anthropic also names every page that a search found.
  const cited = named.filter(({ providerMetadata }) => providerMetadata?.anthropic?.citedText);
  const lines = new Map<string, string>();
  for (const source of cited.length > 0 ? cited : named) {
    if (source.sourceType === "document") lines.set(source.title, sourceLink(source.title));
    else if (isWebAddress(source.url) && !text.includes(`(${source.url})`))
      lines.set(new URL(source.url).href, sourceLink(source.title ?? "", source.url));
  }
  return Array.from(lines.values(), (line, index) => `${index + 1}. ${line}`)
    .slice(0, maxSources)
    .join("\n");
}
