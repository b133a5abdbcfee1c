import { isUtf8 } from "node:buffer";
import type { chardet } from "jschardet";

type DetectionResult = ReturnType<typeof chardet.detect>;

/** What Windows, macOS and spreadsheets save. If rare ones are allowed, a short file is often taken for one. */
const encodings = [
  ...["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"],
  ...["cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"],
  ...["cp932", "euc-jp", "gb18030", "big5", "cp949", "koi8-r", "mac-roman", "cp850", "cp866"],
];

const mostReadings = 12;

/** A few accented names fit several code pages about equally, and most such files are in this one. */
const weight = ({ encoding, confidence }: DetectionResult) => confidence * (encoding === "Windows-1252" ? 1.6 : 1);

/** Such bytes leave nothing to guess. A detector would call some of them binary, as it does "BMW,2019". */
export function isPlainUtf8(bytes: Buffer): boolean {
  if (!isUtf8(bytes)) return false;
  // An export may hold a stray NUL, or part its fields with control characters. Binary formats are full of both.
  const { nuls, controls } = controlsIn(bytes);
  return nuls <= bytes.length / 50 && controls <= bytes.length / 3;
}

function controlsIn(bytes: Buffer): { nuls: number; controls: number } {
  const counts = { nuls: 0, controls: 0 };
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at] as number;
    if (byte === 0) counts.nuls++;
    if (byte < 9 || (byte > 13 && byte < 32)) counts.controls++;
  }
  return counts;
}

/** Undefined if the bytes are not text. */
export async function decodeText(bytes: Buffer): Promise<string | undefined> {
  if (isPlainUtf8(bytes)) return new TextDecoder().decode(bytes);
  const [{ chardet }, { default: iconv }] = await Promise.all([import("jschardet"), import("iconv-lite")]);
  const sample = withoutLongAscii(bytes);
  const options = { includeEncodings: encodings, preferSuperset: true, maxBytes: sample.length };
  // It lists those that it finds likely or, if there is none, all that are possible.
  const [best, ...others] = chardet.detectAll(sample, options).sort((a, b) => weight(b) - weight(a));
  if (!best?.encoding) return undefined;
  const text = iconv.decode(bytes, best.encoding.replace(/-sig$/i, ""));
  if (text.includes("\0")) return undefined;
  if (best.confidence === 1) return text;
  // Any bytes are some characters in UTF-16, and a tiny binary file has a NUL or two by chance.
  if (/^utf-16/i.test(best.encoding) && controlsIn(bytes).nuls < Math.min(16, bytes.length / 3)) return undefined;

  const from = Math.max(0, bytes.findIndex((byte) => byte > 127) - 40);
  const wordsIn = (encoding: string) => accentedWords(iconv.decode(bytes.subarray(from, from + 2000), encoding));
  const rivals = others.flatMap(({ encoding }) => (encoding ? wordsIn(encoding) : []));
  const [shown, ...readings] = [...new Set([wordsIn(best.encoding), ...rivals])].slice(0, mostReadings);
  const doubt =
    readings.length === 0
      ? ""
      : ` In other encodings, ${shown} reads ${readings.join(" or ")}. If one is right, ask for the file as UTF-8.`;
  return `[Its encoding is not stated, and was guessed to be ${best.encoding}.${doubt}]\n${text}`;
}

/** English columns would outvote the few names that show the encoding. Markup stays, since it may declare one. */
function withoutLongAscii(bytes: Buffer): Buffer {
  const shorten = (run: string) => (run.includes("<") ? run : `${run.slice(0, 4)} ${run.slice(-4)}`);
  return Buffer.from(bytes.toString("latin1").replace(/[\t-\r -~]{24,10000}/g, shorten), "latin1");
}

/** The first few words that are not plain ASCII, in quotes. */
function accentedWords(text: string): string {
  const words = text.split(/[\t-\r ,;"]+/).filter((word) => /[^\p{ASCII}]/u.test(word));
  return JSON.stringify([...new Set(words.map((word) => word.slice(0, 24)))].slice(0, 3).join(" "));
}
