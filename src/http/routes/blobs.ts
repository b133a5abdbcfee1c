import { z } from "zod";
import { blobSchema } from "../../core/records.js";
import { receive } from "../body.js";
import { download } from "../download.js";
import { HttpError } from "../errors.js";
import { id, jsonObject } from "../input.js";
import { route } from "../route.js";

/** How much of an upload storage keeps at once: its head, and one of S3's parts. */
const bufferedBytes = 6 * 2 ** 20;

export const blobRoutes = [
  route({
    name: "uploadBlob",
    summary: "Store the request's body as a file of its Content-Type",
    method: "post",
    path: "/blobs",
    access: "member",
    limit: "uploads",
    query: z.strictObject({ filename: z.string().optional() }),
    consumes: "*/*",
    returns: blobSchema,
    status: 201,
    async handle({ caller: { tenantId, actorId }, query: { filename }, context, hold, services }) {
      const { req, env } = context;
      const mimeType = req.header("Content-Type") || "application/octet-stream";
      if (/^multipart\/form-data/i.test(mimeType)) {
        throw new HttpError("YK400", "send the file's own bytes as the body, not a form");
      }
      const declaredBytes = Number(req.header("Content-Length") ?? 0);
      const body = receive({ context, hold }, bufferedBytes);
      // A member may not choose a storage key, so the server registers the one it chose on the member's behalf.
      const { blobs } = services.database.tenant({ tenantId, hold });
      return services.blobs
        .upload({ tenantId, mimeType, filename, declaredBytes, body }, (uploaded) =>
          blobs.register({ ...uploaded, uploaderActorId: actorId }),
        )
        .catch((error: unknown) => {
          throw env.incoming.readableAborted ? new HttpError("YK400", "the upload was cut off") : error;
        });
    },
  }),
  route({
    name: "registerBlob",
    summary: "Record a file whose bytes you put in storage yourself",
    method: "post",
    path: "/blobs/register",
    sql: ["blob_register"],
    body: z.strictObject({
      ...blobSchema.pick({ mimeType: true, sizeBytes: true, sha256: true, storageKey: true }).shape,
      ...blobSchema.pick({ filename: true, width: true, height: true, durationMs: true }).partial().shape,
      uploaderActorId: id.nullish(),
      metadata: jsonObject.optional(),
    }),
    returns: blobSchema,
    status: 201,
    handle: ({ tenant, body }) => tenant.blobs.register(body),
  }),
  route({
    name: "downloadBlob",
    summary: "Read a file's bytes, or a Range of them",
    method: "get",
    path: "/blobs/:blob_id",
    access: "member",
    tokenInQuery: true,
    produces: "*/*",
    handle: async (call) => download(call, await call.tenant.blobs.get(call.params.blob_id)),
  }),
  route({
    name: "getBlob",
    summary: "Read what is known about a file",
    method: "get",
    path: "/blobs/:blob_id/info",
    sql: ["blob_get"],
    access: "member",
    returns: blobSchema,
    handle: ({ tenant, params }) => tenant.blobs.get(params.blob_id),
  }),
  route({
    name: "getBlobPath",
    summary: "Say where in storage a file's bytes belong",
    method: "get",
    path: "/blobs/:blob_id/path",
    sql: ["blob_path"],
    returns: z.object({ path: z.string() }),
    handle: async ({ tenant, params }) => ({
      path: await tenant.blobs.path((await tenant.blobs.get(params.blob_id)).storageKey),
    }),
  }),
];
