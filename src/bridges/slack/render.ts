import { type Part, textOf } from "../../core/body.js";
import { type Block, escapeText, markdownBlocks } from "./mrkdwn.js";

/** Slack advises no more, and may split a longer text itself. */
const pieceLength = 4000;
/** Parsing a megabyte of the worst Markdown would hold the worker up for seconds. */
const markdownLength = 100_000;
const fenced = (code: string): string => `\`\`\`\n${code}\n\`\`\``;

/** A message's text as Slack posts. */
export function renderParts(parts: Part[]): string[] {
  const isShortEnough = textOf({ parts }).length <= markdownLength;
  const blocks = parts.flatMap((part): Block[] => {
    if (part.type !== "text") return [];
    const converted = part.format === "markdown" && isShortEnough ? markdownBlocks(part.text) : [];
    // Some text, such as a link definition alone, is nothing at all as Markdown.
    return converted.some(({ text }) => text.trim())
      ? converted
      : [{ text: escapeText(part.text), isCode: false, gap: "\n\n" }];
  });
  const pieces: string[] = [];
  for (const { text, isCode, gap } of blocks) {
    const chunks = isCode ? split(text, pieceLength - fenced("").length).map(fenced) : split(text, pieceLength);
    for (const [index, chunk] of chunks.entries()) {
      const last = pieces.at(-1);
      if (index === 0 && last && last.length + gap.length + chunk.length <= pieceLength)
        pieces[pieces.length - 1] += gap + chunk;
      else pieces.push(chunk);
    }
  }
  return pieces.filter((piece) => piece.trim() !== "");
}

function split(text: string, limit: number): string[] {
  const chunks: string[] = [];
  let start = 0;
  while (text.length - start > limit) {
    const end = start + cutPoint(text.slice(start, start + limit));
    chunks.push(text.slice(start, end));
    start = text[end] === "\n" || text[end] === " " ? end + 1 : end;
  }
  return [...chunks, text.slice(start)];
}

/** At a line's end if one is near enough, else between words, and not inside a link, an entity or a character. */
function cutPoint(window: string): number {
  const openLink = window.lastIndexOf("<");
  const whole = openLink > Math.max(window.lastIndexOf(">"), 0) ? window.slice(0, openLink) : window;
  const lastLinkEnd = whole.lastIndexOf(">");
  const [line, word] = [whole.lastIndexOf("\n"), whole.lastIndexOf(" ")];
  if (line > window.length / 2) return line;
  if (word > Math.max(window.length / 2, lastLinkEnd)) return word;
  return whole.replace(/(&[a-z]{0,3}|[\ud800-\udbff])$/, "").length || whole.length;
}
