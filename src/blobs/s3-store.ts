import type { Readable } from "node:stream";
import { NoSuchKey, NotFound, S3 } from "@aws-sdk/client-s3";
import type { BlobStore } from "../core/blobs.js";
import type { Environment } from "../core/settings.js";
import { uploadToS3 } from "./s3-upload.js";

export function s3Store(bucket: string, endpoint: string | undefined, env: Environment): BlobStore {
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = env;
  const s3 = new S3({
    endpoint,
    forcePathStyle: endpoint !== undefined,
    region: env.AWS_REGION || (endpoint && "us-east-1"),
    ...(accessKeyId &&
      secretAccessKey && {
        credentials: { accessKeyId, secretAccessKey, sessionToken: env.AWS_SESSION_TOKEN || undefined },
      }),
    // Some compatible servers refuse the CRC32 headers that the SDK would add.
    requestChecksumCalculation: "WHEN_REQUIRED",
    responseChecksumValidation: "WHEN_REQUIRED",
    // A download holds its socket for as long as its reader takes, so a cap would let slow readers stall the rest.
    requestHandler: {
      connectionTimeout: 5000,
      socketTimeout: 60_000,
      httpAgent: { maxSockets: Infinity },
      httpsAgent: { maxSockets: Infinity },
    },
  });

  return {
    put: (path, body) => uploadToS3(s3, { Bucket: bucket, Key: path }, body),

    async get(path, { range, signal } = {}) {
      const request = { Bucket: bucket, Key: path, Range: range && `bytes=${range.start}-${range.end}` };
      try {
        const { Body, ContentLength, ContentRange } = await s3.getObject(request, { abortSignal: signal });
        return { sizeBytes: Number(ContentRange?.split("/")[1] ?? ContentLength), body: Body as Readable };
      } catch (error) {
        if (error instanceof NoSuchKey) return null;
        throw error;
      }
    },

    async remove(path) {
      const object = { Bucket: bucket, Key: path };
      const options = { abortSignal: AbortSignal.timeout(10_000) };
      try {
        // A deletion succeeds whether or not the object was there.
        await s3.headObject(object, options);
      } catch (error) {
        if (error instanceof NotFound) return false;
        throw error;
      }
      await s3.deleteObject(object, options);
      return true;
    },
  };
}
