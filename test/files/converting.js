import { convert } from "../../dist/capabilities/files/formats/index.js";

/** Adds `converted` to a test's own `readBlob`, with no database and no child process. */
export const converting = (readBlob) => async (blobId) => {
  const blob = await readBlob(blobId);
  async function converted() {
    const own = Buffer.from(await blob.bytes());
    const { mediaType, data = own, text, note } = await convert(own);
    return { text, note, file: mediaType && { mediaType, sizeBytes: data.length, bytes: async () => data } };
  }
  return blob && { converted, ...blob };
};
