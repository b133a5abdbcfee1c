import { resolve } from "node:path";
import { z } from "zod";
import { SetupError } from "../core/errors.js";
import type { Environment } from "../core/settings.js";

/** `expected` completes "NAME must be …". */
export const storageSettings = {
  storage: { variable: "YOKE_STORAGE", schema: z.enum(["local", "s3"]), expected: "local or s3" },
  storageDir: { variable: "YOKE_STORAGE_DIR", schema: z.string().min(1), expected: "a path" },
  s3Bucket: {
    variable: "YOKE_S3_BUCKET",
    schema: z.string().regex(/^[\w.-]+$/),
    expected: "a bucket's name, without s3:// or a path",
  },
  s3Endpoint: {
    variable: "YOKE_S3_ENDPOINT",
    schema: z.url({ protocol: /^https?$/ }),
    expected: "a URL like https://HOST:9000",
  },
  maxUploadBytes: {
    variable: "YOKE_MAX_UPLOAD_BYTES",
    schema: z
      .string()
      .regex(/^[1-9]\d{0,9}$/)
      .transform(Number),
    expected: "a whole number of bytes, from 1 to 9999999999",
  },
};

export function readStorageSettings(env: Environment) {
  function read<Value>(setting: { variable: string; schema: z.ZodType<Value>; expected: string }): Value | undefined {
    const result = setting.schema.optional().safeParse(env[setting.variable]?.trim() || undefined);
    if (result.success) return result.data;
    throw new SetupError(`${setting.variable} must be ${setting.expected}.`);
  }
  const usesS3 = read(storageSettings.storage) === "s3";
  const bucket = usesS3 ? read(storageSettings.s3Bucket) : undefined;
  if (usesS3 && !bucket) throw new SetupError("YOKE_STORAGE is s3, so YOKE_S3_BUCKET must name a bucket.");
  return {
    bucket,
    endpoint: read(storageSettings.s3Endpoint),
    folder: resolve(read(storageSettings.storageDir) ?? ".yoke/blobs"),
    maxUploadBytes: read(storageSettings.maxUploadBytes) ?? 100 * 2 ** 20,
  };
}
