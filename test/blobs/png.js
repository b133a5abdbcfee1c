import { crc32, deflateSync } from "node:zlib";

export function uint32(value) {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

function chunk(type, data) {
  const content = Buffer.concat([Buffer.from(type), data]);
  return Buffer.concat([uint32(data.length), content, uint32(crc32(content))]);
}

export function pngOf(header, packedPixels) {
  const signature = Buffer.from("\x89PNG\r\n\x1a\n", "latin1");
  return Buffer.concat([signature, chunk("IHDR", header), chunk("IDAT", packedPixels), chunk("IEND", Buffer.alloc(0))]);
}

/** A black greyscale image. */
export function png(width, height) {
  const header = Buffer.concat([uint32(width), uint32(height), Buffer.from([8, 0, 0, 0, 0])]);
  return pngOf(header, deflateSync(Buffer.alloc((width + 1) * height)));
}
