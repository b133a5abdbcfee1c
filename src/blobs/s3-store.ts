import { Readable } from "node:stream";
import { DeleteObjectCommand, GetObjectCommand, NoSuchKey, S3Client } from "@aws-sdk/client-s3";
import { Upload } from "@aws-sdk/lib-storage";
import type { BlobStore } from "../core/blobs.js";
import type { Environment } from "./storage-settings.js";

export function s3Store(bucket: string, endpoint: string | undefined, env: Environment): BlobStore {
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = env;
  const client = new S3Client({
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
    async put(path, body) {
      const params = { Bucket: bucket, Key: path, Body: Readable.from(body, { objectMode: false }) };
      await new Upload({ client, params, queueSize: 1 }).done();
    },

    async get(path, { range, signal } = {}) {
      const command = new GetObjectCommand({
        Bucket: bucket,
        Key: path,
        Range: range && `bytes=${range.start}-${range.end}`,
      });
      try {
        const { Body, ContentLength, ContentRange } = await client.send(command, { abortSignal: signal });
        return { sizeBytes: Number(ContentRange?.split("/")[1] ?? ContentLength), body: Body as Readable };
      } catch (error) {
        if (error instanceof NoSuchKey) return null;
        throw error;
      }
    },

    async remove(path) {
      const command = new DeleteObjectCommand({ Bucket: bucket, Key: path });
      await client.send(command, { abortSignal: AbortSignal.timeout(10_000) });
    },
  };
}
