import { createHash } from "node:crypto";
import { type LanguageModelV3FilePart, UnsupportedFunctionalityError } from "@ai-sdk/provider";
import { LRUCache } from "lru-cache";
import type { Exchange, ProviderCall, Quirk } from "../../exchange.js";
import { standInFor } from "../../media.js";
import { isOutput, isRefusal } from "./failed-request.js";

type File = LanguageModelV3FilePart;

/** A file stays in the history, so one that the provider refuses would fail every later turn. It gets a stand-in. */
export const refusedFiles: Quirk = (next) => {
  /** Whether the model took a file, by conversation and content. What one forum was refused tells on no other. */
  let verdicts: LRUCache<string, Map<string, boolean>> | undefined;

  return async (call) => {
    const all = call.options.prompt.flatMap(({ role, content }) =>
      role === "user" ? content.filter((part) => part.type === "file") : [],
    );
    if (all.length === 0) return next(call);
    const place = call.request.context.conversation.id;
    const known = verdicts?.get(place);
    const files = known ? all.filter((file) => known.get(digestOf(file)) !== false) : all;
    try {
      await next(withOnly(files, call));
    } catch (error) {
      if (files.length === 0 || !mayBeFiles(error)) throw error;
      const present = new Set(all.map(digestOf));
      const learnt = new Map([...(known ?? [])].filter(([digest]) => present.has(digest)));
      const remember = (file: File, isTaken: boolean) => {
        verdicts ??= new LRUCache({ max: 2000 });
        verdicts.set(place, learnt.set(digestOf(file), isTaken));
      };
      const readable: File[] = [];
      for (const file of files.length > 1 ? files : []) {
        if (!(learnt.get(digestOf(file)) || (await takesAlone(next, call, file)))) continue;
        readable.push(file);
        remember(file, true);
      }
      const sent = await sendFewer(next, call, readable.length < files.length ? readable : newerHalf(readable));
      // Only now is it known that the files were at fault.
      const taken = new Set(sent.map(digestOf));
      for (const file of files) if (!taken.has(digestOf(file))) remember(file, false);
    }
  };
};

/** A server may also limit the files of one request, or their pages. Gives those that it took. */
async function sendFewer(next: Exchange, call: ProviderCall, files: File[]): Promise<File[]> {
  try {
    await next(withOnly(files, call));
    return files;
  } catch (error) {
    if (files.length === 0 || !mayBeFiles(error)) throw error;
    return sendFewer(next, call, newerHalf(files));
  }
}

/** Sends the file with no history, and hangs up as soon as an answer begins. */
async function takesAlone(next: Exchange, { request, options }: ProviderCall, file: File): Promise<boolean> {
  const answered = new AbortController();
  const abortSignal = AbortSignal.any([request.signal, answered.signal]);
  const prompt = [{ role: "user" as const, content: [{ type: "text" as const, text: "Say OK." }, file] }];
  try {
    await next({
      request,
      options: { ...options, prompt, tools: undefined, toolChoice: undefined, abortSignal },
      emit: (part) => isOutput(part) && answered.abort(),
    });
  } catch (error) {
    if (!answered.signal.aborted && !mayBeFiles(error)) throw error;
  }
  return answered.signal.aborted;
}

function withOnly(files: File[], call: ProviderCall): ProviderCall {
  const prompt = call.options.prompt.map((message) => {
    if (message.role !== "user") return message;
    const content = message.content.map((part) =>
      part.type === "file" && !files.includes(part) ? standInFor(part) : part,
    );
    return { ...message, content };
  });
  return { ...call, options: { ...call.options, prompt } };
}

function mayBeFiles(error: unknown): boolean {
  if (UnsupportedFunctionalityError.isInstance(error)) return true;
  return isRefusal(error) || isRefusal(error, /image|multimodal|vision|content(\[\])?[. ]type/i);
}

function newerHalf(files: File[]): File[] {
  return files.slice(Math.ceil(files.length / 2));
}

const digests = new WeakMap<File, string>();

function digestOf(file: File): string {
  const { data } = file;
  const hash = () => createHash("sha256").update(data instanceof URL ? data.href : data);
  if (!digests.has(file)) digests.set(file, hash().digest("base64"));
  return digests.get(file) as string;
}
