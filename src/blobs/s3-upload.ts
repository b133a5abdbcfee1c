import type { CompletedPart, S3 } from "@aws-sdk/client-s3";

/** S3's smallest part. It takes 10,000 of them, which is above the highest upload limit. */
const partBytes = 5 * 2 ** 20;

/**
 * Sends a stream of unknown length through one buffer. The SDK's `Upload` leaves each part to the garbage collector.
 */
export async function uploadToS3(
  s3: S3,
  object: { Bucket: string; Key: string },
  body: AsyncIterable<Uint8Array>,
): Promise<void> {
  const buffer = Buffer.allocUnsafe(partBytes);
  const Parts: CompletedPart[] = [];
  let UploadId: string | undefined;
  let filled = 0;

  async function sendPart(): Promise<void> {
    UploadId ??= (await s3.createMultipartUpload(object)).UploadId;
    const PartNumber = Parts.length + 1;
    const { ETag } = await s3.uploadPart({ ...object, UploadId, PartNumber, Body: buffer.subarray(0, filled) });
    Parts.push({ PartNumber, ETag });
    filled = 0;
  }

  try {
    for await (let chunk of body) {
      while (chunk.length > 0) {
        if (filled === partBytes) await sendPart();
        const piece = chunk.subarray(0, partBytes - filled);
        buffer.set(piece, filled);
        filled += piece.length;
        chunk = chunk.subarray(piece.length);
      }
    }
    if (UploadId) {
      await sendPart();
      await s3.completeMultipartUpload({ ...object, UploadId, MultipartUpload: { Parts } });
    } else {
      await s3.putObject({ ...object, Body: buffer.subarray(0, filled) });
    }
  } catch (error) {
    if (UploadId) await s3.abortMultipartUpload({ ...object, UploadId }).catch(() => {});
    throw error;
  }
}
