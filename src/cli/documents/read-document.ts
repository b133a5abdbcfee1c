import { readFile, stat } from "node:fs/promises";
import { basename, extname } from "node:path";
import { limits, megabytes, noteFor, UnreadableError } from "../../capabilities/files/conversion.js";
import type { Converter } from "../../capabilities/files/converter.js";
import { decodeText } from "../../capabilities/files/formats/text.js";

export interface ReadDocument {
  title: string;
  body: string;
  /** Something that its owner should check, although it was read. */
  doubt?: string | undefined;
}

type Read = Omit<ReadDocument, "title"> & { title?: string | undefined };

const pages = /\.x?html?$/i;
const texts = /\.(md|mdx|markdown|txt|text|rst|csv|tsv)$/i;
/** The old formats are here so that their reader can say what to do with them. */
const converted = /\.(pdf|docx?|xlsx?|pptx?)$/i;

export const isDocument = (path: string): boolean => [pages, texts, converted].some((kind) => kind.test(path));

/** Throws an error that says what is wrong with the file. */
export async function readDocument(path: string, converter: Converter): Promise<ReadDocument> {
  const file = await stat(path);
  if (!file.isFile()) throw new UnreadableError("it is not a file");
  if (file.size > limits.fileBytes) throw new UnreadableError(`it is over ${megabytes(limits.fileBytes)}`);
  const bytes = await readFile(path);
  const read = converted.test(path) ? await convert(bytes, converter) : await readText(bytes, path).catch(explain);
  if (read.body.trim() === "") throw new UnreadableError("it has no text");
  const title = read.title || firstHeading(read.body) || basename(path, extname(path)).normalize();
  return { ...read, title: title.slice(0, 250) };
}

/** In a process of its own, so that a file which hangs or fills the memory costs only itself. */
async function convert(bytes: Buffer, converter: Converter): Promise<Read> {
  const { text, note, mediaType, isClipped } = await converter.convert(bytes, new AbortController().signal);
  if (isClipped) throw new UnreadableError("it has over 1 MB of text, and must be split");
  if (text !== undefined) return { body: text };
  // That note is for a model, which may be able to see pictures.
  if (note === undefined || (mediaType && note.startsWith("no text")))
    throw new UnreadableError("it has only pictures, as a scan does, and no text");
  throw new UnreadableError(note);
}

async function readText(bytes: Buffer, path: string): Promise<Read> {
  const decoded = await decodeText(bytes);
  if (decoded === undefined) throw new UnreadableError("it is not text");
  const [notice = "", doubt] = /^\[(Its encoding [^\n]*)\]\n/.exec(decoded) ?? [];
  const text = decoded.slice(notice.length).replaceAll("\0", "").replace(/\r\n?/g, "\n");
  return { doubt, ...(pages.test(path) ? (await import("./read-page.js")).readPage(text) : withoutFrontMatter(text)) };
}

function explain(error: unknown): never {
  throw new UnreadableError(noteFor(error).note);
}

/** The block of settings with which site generators begin a page. Only its title is of use here. */
function withoutFrontMatter(text: string): Read {
  const [block = ""] =
    /^\s*---[ \t]*\n[\w-]+:.*\n(?:(?:[\w-]+:|[ \t#]|- ).*\n|\n){0,500}?---[ \t]*(?:\n|$)/.exec(text) ?? [];
  const title = /^title:[ \t]*([^\s>|].*)/m.exec(block)?.[1]?.trim();
  return { title: title?.replace(/^(["'])(.*)\1$/, "$2"), body: text.slice(block.length) };
}

function firstHeading(body: string): string | undefined {
  const [, marked, underlined] = /^\s*(?:#[ \t]+(.+)|(\S.*)\n==+[ \t]*\n)/.exec(body) ?? [];
  return (marked ?? underlined)?.trim();
}
