import { randomUUID } from "node:crypto";
import { addAbortSignal, PassThrough, pipeline } from "node:stream";
import { z } from "zod";
import type { ToolOutcome } from "../../../agents/run-tool.js";
import { toStorable } from "../../../agents/storable.js";
import { withDeadline } from "../../../core/deadline.js";
import { messageOf, YokeError } from "../../../core/errors.js";
import { loggable } from "../../../core/log.js";
import { parseSettings } from "../../../core/settings.js";
import type { Attachment, AttachOptions, ToolFile, UploadedAttachment } from "../../../core/tool-files.js";
import { call } from "../../../db/call.js";
import { retryTransient } from "../../../db/faults.js";
import type { CallResult } from "../../../db/turns.js";
import type { TurnResources } from "../dependencies.js";
import type { TurnScope } from "../scope.js";

type Content = Extract<ToolFile, { body: unknown }>;

/** As in SQL, which would refuse the result only after all had been uploaded. */
const mostFiles = 100;

const optionsSchema = z.strictObject({ to: z.enum(["model", "forum"]).optional(), caption: z.string().optional() });
const blobSchema = z.strictObject({ blobId: z.guid() });
const contentSchema = z.strictObject({
  body: z.custom<Content["body"]>(
    (body) => typeof body === "string" || body instanceof Uint8Array || Symbol.asyncIterator in Object(body),
    "must be bytes, a string or a stream",
  ),
  mimeType: z.string(),
  filename: z.string().optional(),
});

/**
 * The files that one call attaches. Their bytes go to storage at once, and become blobs only with the call's result.
 * The database knows each path beforehand, and has the bytes removed if the call ends in any other way.
 */
export class CallFiles {
  readonly #worker: Pick<TurnResources, "db" | "blobs" | "log">;
  readonly #scope: TurnScope;
  readonly #callId: string;
  readonly #attached: Promise<Attachment | UploadedAttachment>[] = [];
  readonly #over = new AbortController();

  constructor(worker: Pick<TurnResources, "db" | "blobs" | "log">, scope: TurnScope, callId: string) {
    this.#worker = worker;
    this.#scope = scope;
    this.#callId = callId;
  }

  attach(file: ToolFile, options: AttachOptions = {}): Promise<void> {
    const attached = this.#store(file, options);
    this.#attached.push(attached);
    const done = attached.then(() => {});
    // A tool need not wait, since a failure also reaches its result.
    done.catch(() => {});
    return done;
  }

  /** The outcome with its files, once they are all in storage. A call that has failed keeps none. */
  async addTo(outcome: ToolOutcome, ms: number): Promise<Omit<CallResult, "callId">> {
    if (outcome.isError || this.#attached.length === 0) return outcome;
    const { signal } = this.#scope;
    const expired = () => new YokeError("YK413", `storing it took more than ${ms} ms`);
    try {
      const attachments = await withDeadline({ ms, signal, expired }, () => Promise.all(this.#attached));
      return { ...outcome, attachments };
    } catch (error) {
      signal.throwIfAborted();
      // The tool may have taken effect, so the model still gets its output.
      const failure = { error: `The call ran, but none of its files was attached: ${messageOf(error)}` };
      return { output: toStorable({ ...failure, output: outcome.output }), isError: true };
    }
  }

  /** Stops the uploads that are under way, and refuses any more. */
  close(): void {
    this.#over.abort(ended);
  }

  async #store(file: ToolFile, given: AttachOptions): Promise<Attachment | UploadedAttachment> {
    const options = parseSettings(optionsSchema, given, "attach");
    if (this.#attached.length >= mostFiles) throw new Error(`A call can attach at most ${mostFiles} files`);
    if ("blobId" in Object(file)) return { ...options, ...parseSettings(blobSchema, file, "attach") };
    const content = parseSettings(contentSchema, file instanceof Blob ? contentOf(file) : file, "attach");
    return { ...options, upload: await this.#upload(content) };
  }

  async #upload({ body: given, mimeType, filename }: Content): Promise<UploadedAttachment["upload"]> {
    const { db, blobs, log } = this.#worker;
    const { tenantId, turnId, fence } = this.#scope.turn;
    const [callId, storageKey, { signal }] = [this.#callId, randomUUID(), this.#over];
    // Piped before the first wait, so that a stream which fails meanwhile has a listener.
    const source = typeof given === "string" || given instanceof Uint8Array ? [given] : given;
    const body = addAbortSignal(signal, new PassThrough());
    pipeline(source, body, () => {});
    const begin = () => call(db, "yoke_private.upload_begin", { callId, fence, storageKey });
    if (signal.aborted || !(await retryTransient(begin, signal))) throw ended;
    try {
      return await blobs.upload({ tenantId, mimeType, filename, storageKey, body }, async (uploaded) => uploaded);
    } catch (error) {
      if (error instanceof YokeError || error === body.errored) throw error;
      // Storage's own words name its folder or its bucket, which are not for a model to read.
      log.warn({ turnId, callId, ...loggable(error) }, "A tool's file could not be written to storage.");
      throw new Error("The file could not be written to storage", { cause: error });
    }
  }
}

const ended = new Error("The call has ended, so it takes no more files");

function contentOf(file: Blob & { name?: string }): Content {
  return { body: file.stream(), mimeType: file.type || "application/octet-stream", filename: file.name };
}
