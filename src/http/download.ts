import type { ByteRange } from "../core/blobs.js";
import type { BlobRecord } from "../core/records.js";
import { whenClosed } from "./connection.js";
import { HttpError } from "./errors.js";
import type { Call, HttpContext } from "./route.js";

/** Types that cannot hold a script. Matched whole, since of `text/plain;,text/html` a browser takes the second. */
const passiveType = /^(image\/(png|jpeg|gif|webp|avif)|(audio|video)\/[\w.-]+|text\/plain)(; ?charset=[\w-]+)?$/i;

/** The most that waits between storage and a slow reader. */
const bufferedBytes = 2 ** 18;

export async function download(call: Pick<Call, "context" | "hold" | "services">, blob: BlobRecord): Promise<Response> {
  const { context, hold, services } = call;
  const { req, env } = context;
  const etag = `"${blob.sha256}"`;
  const headers: Record<string, string> = { ETag: etag, "Cache-Control": "private, no-cache" };
  if (req.header("If-None-Match")?.includes(etag)) return context.body(null, 304, headers);

  const range = (req.header("If-Range") ?? etag) === etag ? askedRange(context, blob.sizeBytes) : undefined;
  hold.take(Math.min(blob.sizeBytes, bufferedBytes));
  const bytes = await services.blobs.read(blob, { range });
  // A reader that goes away, even before the first byte, must not keep the file or S3's socket open.
  void whenClosed(env.outgoing).then(() => bytes.destroy());
  return context.body(ReadableStream.from(bytes) as ReadableStream, range ? 206 : 200, {
    ...headers,
    "Accept-Ranges": "bytes",
    "Content-Type": blob.mimeType,
    "Content-Length": String(range ? range.end - range.start + 1 : blob.sizeBytes),
    ...(range && { "Content-Range": `bytes ${range.start}-${range.end}/${blob.sizeBytes}` }),
    "Content-Disposition": disposition(blob),
    "Content-Security-Policy": "sandbox; default-src 'none'",
  });
}

/** HTTP lets a server ignore a Range, as this does one that is malformed or asks for several pieces. */
function askedRange(context: HttpContext, size: number): ByteRange | undefined {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/i.exec(context.req.header("Range") ?? "") ?? [];
  if ((!first && !last) || (first && last && Number(last) < Number(first))) return undefined;
  const start = first ? Number(first) : Math.max(0, size - Number(last));
  if (start < size) return { start, end: first && last ? Math.min(Number(last), size - 1) : size - 1 };
  context.header("Content-Range", `bytes */${size}`);
  throw new HttpError("YK416", `the range starts beyond the blob's ${size} bytes`);
}

function disposition({ mimeType, filename }: BlobRecord): string {
  const type = passiveType.test(mimeType) ? "inline" : "attachment";
  if (!filename) return type;
  const ascii = filename.replace(/[^\w .()-]/gu, "_");
  const encoded = encodeURIComponent(filename).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
  return `${type}; filename="${ascii}"; filename*=UTF-8''${encoded}`;
}
