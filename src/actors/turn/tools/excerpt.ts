/** Each word costs a pass over the text. */
const maxWords = 8;
/** Scripts in which a word may begin anywhere. */
const unspaced = /[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Hang}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}]/u;
const stride = 64;

const fold = (text: string) => text.normalize("NFKD").replace(/\p{M}/gu, "").toUpperCase();

/** A short text whole, or else the stretch around the longest word of the query that it holds, however it is spelt. */
export function excerpt(text: string, query: string, length: number): string {
  if (text.length <= length) return text;
  const start = Math.max(0, Math.min(positionOf(query, text) - length / 4, text.length - length));
  const end = start + length;
  return `${start > 0 ? "…" : ""}${text.slice(start, end)}${end < text.length ? "…" : ""}`.toWellFormed();
}

function positionOf(query: string, text: string): number {
  const words = (query.match(/[\p{L}\p{M}\p{N}]{1,32}/gu) ?? []).sort((a, b) => b.length - a.length).slice(0, maxWords);
  // The search matches stems, so the text may have a word with another ending.
  const beginnings = words.map((word) => [...word].slice(0, Math.max(3, word.length - 4)).join(""));
  // Folding changes lengths, so it is done in short pieces, which lead back to the place in the text.
  const pieces = Array.from({ length: Math.ceil(text.length / stride) }, (_, n) =>
    fold(text.slice(n * stride, (n + 1) * stride)),
  );
  const folded = pieces.join("");
  let offset = [...words, ...beginnings]
    .map((word) => fold(word).replace(/[^\p{L}\p{N}]/gu, "."))
    .map((word) => folded.search(new RegExp(unspaced.test(word) ? word : `${word}(?<![\\p{L}\\p{N}]${word})`, "u")))
    .find((index) => index >= 0);
  for (const [n, piece] of pieces.entries()) {
    if (offset === undefined) break;
    if (offset < piece.length) return n * stride + Math.floor((offset * stride) / piece.length);
    offset -= piece.length;
  }
  return 0;
}
