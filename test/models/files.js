const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

/** A file is made from its name, so that no two are alike. A PDF with "locked" in its name is encrypted. */
function bytesOf(name) {
  if (name.endsWith(".png")) return Buffer.concat([Buffer.from(pixel, "base64"), Buffer.from(name)]);
  return Buffer.from(`%PDF-1.4\n% ${name}\n${name.includes("locked") ? "/Encrypt" : ""}\n%%EOF\n`);
}

export const attach = (blobId) => ({ type: blobId.endsWith(".png") ? "image" : "file", blobId });

export async function readBlob(filename) {
  const mediaType = filename.endsWith(".png") ? "image/png" : "application/pdf";
  const file = { mediaType, sizeBytes: bytesOf(filename).length, bytes: async () => bytesOf(filename) };
  return { ...file, mimeType: mediaType, filename, width: null, height: null, converted: async () => ({ file }) };
}

/** Those of the files that a request's body holds. */
export const filesIn = (body, names) =>
  names.filter((name) => JSON.stringify(body).includes(bytesOf(name).toString("base64")));
