import { fileTypeFromBuffer } from "file-type";
import { clip } from "../../../core/clip.js";
import { type Conversion, limits, noteFor, UnreadableError } from "../conversion.js";
import { decodeText, isPlainUtf8 } from "./text.js";

const pictures = /^image\/(jpeg|a?png|webp|gif|tiff|avif|hei[cf])/;
/** All that the type needs. Given more, it would unpack an archive to see what kind it is. */
const signatureBytes = 4100;

/** Goes by the bytes, since the declared type is whatever the uploader said. It gives a note for any failure. */
export async function convert(bytes: Buffer): Promise<Conversion> {
  try {
    const { text, ...rest } = await read(bytes);
    return text === undefined ? rest : { ...rest, ...storable(text) };
  } catch (error) {
    return noteFor(error);
  }
}

/** Each format is imported when it is first met, so a package that is missing costs only its own formats. */
async function read(bytes: Buffer): Promise<Conversion> {
  if (bytes.length === 0) throw new UnreadableError("it is empty");
  if (bytes.toString("latin1", 0, 4) === "PK\x03\x04") return { text: await readOffice(bytes) };
  const type = (await fileTypeFromBuffer(bytes.subarray(0, signatureBytes)))?.mime;
  if (type === "application/pdf") return readPdf(bytes);
  if (type === "application/x-cfb") {
    // Office keeps a locked document in the container of its old formats.
    if (bytes.includes("EncryptedPackage", 0, "utf16le")) throw new UnreadableError("it is locked with a password");
    throw new UnreadableError("it is in an old Office format, and must be saved as .docx, .xlsx, .pptx or PDF");
  }
  // Some signatures are only a few letters: "GIFT,10" is no GIF.
  if (type && pictures.test(type) && !isPlainUtf8(bytes))
    return (await import("./picture.js")).readPicture(bytes, type);
  const text = await decodeText(bytes);
  if (text === undefined) throw new UnreadableError(`its format${type ? ` (${type})` : ""} cannot be read`);
  return { text: /^\s*(<[?!][^>]*>\s*){0,9}<svg\s/.test(text) ? withoutArtwork(text) : text };
}

async function readOffice(bytes: Buffer): Promise<string> {
  const archive = await (await import("./archive.js")).Archive.open(bytes);
  const has = (pattern: RegExp) => archive.paths.some((path) => pattern.test(path));
  if (has(/^word\/document\d*\.xml$/)) return (await import("./word.js")).readWord(archive, bytes);
  if (has(/^xl\/workbook\.xml$/)) return (await import("./excel.js")).readExcel(archive);
  if (has(/^ppt\/presentation\.xml$/)) return (await import("./powerpoint.js")).readPowerPoint(archive);
  throw new UnreadableError("it is a ZIP archive, and not a .docx, .xlsx or .pptx file");
}

/** A PDF whose text cannot be had may still be one that a provider reads, as a scan is. */
async function readPdf(bytes: Buffer): Promise<Conversion> {
  const mediaType = bytes.length <= limits.pdfBytes ? "application/pdf" : undefined;
  try {
    const text = await (await import("./pdf.js")).pdfText(bytes);
    if (text !== undefined) return { mediaType, text };
    const reason = mediaType ? "this model cannot see them" : "it is over 10 MB";
    return { mediaType, note: `no text could be taken from its pages, and ${reason}` };
  } catch (error) {
    if (error instanceof UnreadableError) throw error;
    return { mediaType, ...noteFor(error) };
  }
}

/** An SVG goes as its source and is never drawn. Long paths and embedded pictures would crowd out its words. */
function withoutArtwork(svg: string): string {
  return svg.replace(/(\s(?:d|points|href|xlink:href)="[^"]{200})[^"]+/g, "$1…");
}

function storable(text: string): Conversion {
  const notice = `[Of its ${text.length} characters, only the start and the end were kept.]\n`;
  const whole = text.replaceAll("\0", "").toWellFormed();
  const kept = clip(whole, limits.resultBytes, Buffer.byteLength);
  return kept === whole ? { text: whole } : { text: notice + kept, isClipped: true };
}
