import { partTokens, textPart } from "../../agents/prompt-passage.js";
import type { Part } from "../../core/body.js";
import type { ModelRequest } from "../../core/model.js";
import { jsonText, renderSpeech } from "../../core/speech.js";

/**
 * A refusal of content stays with the piece that holds it, and a refusal of length goes when the pieces are small
 * enough. Gives the tokens that were accepted at once if length is the cause, and otherwise undefined.
 */
export async function fitsInPieces(
  request: ModelRequest,
  accepts: (parts: Part[]) => Promise<boolean>,
): Promise<number | undefined> {
  const all = piecesOf(request);
  // If more than all of it passes, the fault is in the prompt's form, which the pieces lack.
  const texts = all.filter(({ type }) => type === "text");
  if (await accepts([...all, ...texts.slice(0, texts.length >> 1)])) return undefined;

  for (let refused = all; refused.length > 1; ) {
    const middle = refused.length >> 1;
    const [first, second] = [refused.slice(0, middle), refused.slice(middle)];
    if (!(await accepts(first))) refused = first;
    else if (!(await accepts(second))) refused = second;
    else return Math.max(sizeOf(first), sizeOf(second));
  }
  return undefined;
}

/** All that a request says, cut between words, and its attachments. */
function piecesOf({ instructions, messages }: ModelRequest): Part[] {
  const cut = (text: string) => (text.match(/.{1,400}(?:\s|$)|.{1,400}/gsu) ?? []).filter((piece) => piece.trim());
  const pieces = messages.flatMap((message) => {
    const { parts } = message.body;
    const said = parts.map(wordsOf).join("\n");
    const text = message.author === undefined ? said : renderSpeech(message, said);
    return [...cut(text).map(textPart), ...parts.filter((part) => "blobId" in part)];
  });
  return [...cut(instructions).map(textPart), ...pieces];
}

function wordsOf(part: Part): string {
  if (part.type === "tool_call") return `${part.toolCallId} ${part.name} ${jsonText(part.input)}`;
  if (part.type === "tool_result") return `${part.toolCallId} ${jsonText(part.output)}`;
  return "text" in part ? part.text : "";
}

function sizeOf(parts: Part[]): number {
  return parts.reduce((sum, part) => sum + partTokens(part), 0);
}
