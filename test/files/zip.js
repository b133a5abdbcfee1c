import { constants, crc32, deflateRawSync } from "node:zlib";

function fields(...pairs) {
  return Buffer.concat(
    pairs.map(([bytes, value]) => {
      const field = Buffer.alloc(bytes);
      field.writeUIntLE(value, 0, bytes);
      return field;
    }),
  );
}

/** A part that unpacks to so many MiB of `text`, and that says it has `statedBytes`. */
export function repeated(text, mebibytes, statedBytes = mebibytes * 2 ** 20) {
  const block = deflateRawSync(Buffer.alloc(2 ** 20, text), { finishFlush: constants.Z_FULL_FLUSH });
  return { packed: Buffer.concat([...Array(mebibytes).fill(block), deflateRawSync("")]), size: statedBytes, crc: 0 };
}

/** A ZIP archive of paths and their texts. */
export function zip(parts) {
  const [files, directory] = [[], []];
  let offset = 0;
  for (const [path, part] of Object.entries(parts)) {
    const name = Buffer.from(path);
    const { packed, size, crc } =
      typeof part === "string"
        ? { packed: deflateRawSync(part), size: Buffer.byteLength(part), crc: crc32(part) }
        : part;
    const shared = fields([2, 20], [2, 0], [2, 8], [4, 0], [4, crc], [4, packed.length], [4, size], [4, name.length]);
    files.push(Buffer.concat([Buffer.from("PK\x03\x04"), shared, name, packed]));
    directory.push(Buffer.from("PK\x01\x02\x14\0"), shared, Buffer.alloc(10), fields([4, offset]), name);
    offset += files.at(-1).length;
  }
  const list = Buffer.concat(directory);
  const end = fields([4, 0], [2, files.length], [2, files.length], [4, list.length], [4, offset], [2, 0]);
  return Buffer.concat([...files, list, Buffer.from("PK\x05\x06"), end]);
}
