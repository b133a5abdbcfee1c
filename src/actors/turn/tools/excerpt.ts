const length = 800;
const lead = 200;
/** Each word costs a pass over the text. */
const maxWords = 8;

/** A short text whole, or else the stretch around the longest word of the query that it holds. */
export function excerpt(text: string, query: string): string {
  if (text.length <= length) return text;
  const words = (query.match(/[\p{L}\p{N}]{1,32}/gu) ?? []).sort((a, b) => b.length - a.length).slice(0, maxWords);
  // The search matches stems, so the text may have a word with another ending.
  const beginnings = words.map((word) => [...word].slice(0, Math.max(3, word.length - 4)).join(""));
  const position = [...words, ...beginnings]
    .map((word) => text.search(new RegExp(`${word}(?<![\\p{L}\\p{N}]${word})`, "iu")))
    .find((index) => index >= 0);
  const start = Math.max(0, Math.min((position ?? 0) - lead, text.length - length));
  const end = start + length;
  return `${start > 0 ? "…" : ""}${text.slice(start, end)}${end < text.length ? "…" : ""}`.toWellFormed();
}
