import { isUtf8 } from "node:buffer";

/** What Windows, macOS and spreadsheets save. If rare ones are allowed, a short file is often taken for one. */
const encodings = [
  ...["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"],
  ...["cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"],
  ...["cp932", "euc-jp", "gb18030", "big5", "cp949", "koi8-r", "mac-roman", "cp850", "cp866"],
];

/** Such bytes leave nothing to guess. A detector would call some of them binary, as it does "BMW,2019". */
export function isPlainUtf8(bytes: Buffer): boolean {
  // An export may hold a stray NUL. UTF-16 and binary formats are full of them.
  return isUtf8(bytes) && bytes.reduce((nuls, byte) => nuls + Number(byte === 0), 0) <= bytes.length / 50;
}

/** Undefined if the bytes are not text. */
export async function decodeText(bytes: Buffer): Promise<string | undefined> {
  if (isPlainUtf8(bytes)) return new TextDecoder().decode(bytes);
  const [{ chardet }, { default: iconv }] = await Promise.all([import("jschardet"), import("iconv-lite")]);
  const options = { includeEncodings: encodings, preferSuperset: true, maxBytes: bytes.length };
  const { encoding, confidence } = chardet.detect(bytes, options);
  if (encoding === null) return undefined;
  const text = iconv.decode(bytes, encoding.replace(/-sig$/i, ""));
  if (text.includes("\0")) return undefined;
  return confidence === 1 ? text : `[Its encoding is not stated, and was guessed to be ${encoding}.]\n${text}`;
}
