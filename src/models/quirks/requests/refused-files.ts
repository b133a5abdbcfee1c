import { createHash } from "node:crypto";
import { type LanguageModelV3FilePart, UnsupportedFunctionalityError } from "@ai-sdk/provider";
import { LRUCache } from "lru-cache";
import type { TurnContext } from "../../../core/model.js";
import { type Exchange, isOutput, type ProviderCall, probeOf, type Quirk } from "../../exchange.js";
import { standInFor } from "../../media.js";
import { isRefusal } from "./failed-request.js";

type File = LanguageModelV3FilePart;

/** A file stays in the history, so one that the provider refuses would fail every later turn. It gets a stand-in. */
export const refusedFiles: Quirk = (next) => {
  /** Whether the model took a file, by conversation and content. What one forum was refused tells on no other. */
  let verdicts: LRUCache<string, Map<string, boolean>> | undefined;
  /** Files that were taken together during a turn. The search for its refusal's real cause is refused many times. */
  const cleared = new WeakMap<TurnContext, Set<string>>();

  async function areCleared(files: File[], call: ProviderCall): Promise<boolean> {
    const { context } = call.request;
    if (files.every((file) => cleared.get(context)?.has(digestOf(file)))) return true;
    if (!(await takes(next, call, files))) return false;
    cleared.set(context, new Set(files.map(digestOf)));
    return true;
  }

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
      // Leaving out good files would also cure a prompt that is too long, or a refusal that does not repeat.
      if (!mayBeFiles(error) || (await areCleared(files, call))) throw error;
      const present = new Set(all.map(digestOf));
      const learnt = new Map([...(known ?? [])].filter(([digest]) => present.has(digest)));
      const remember = (file: File, isTaken: boolean) => {
        verdicts ??= new LRUCache({ max: 2000 });
        verdicts.set(place, learnt.set(digestOf(file), isTaken));
      };
      const readable: File[] = [];
      for (const file of files.length > 1 ? files : []) {
        if (!(learnt.get(digestOf(file)) || (await takes(next, call, [file])))) continue;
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

/** Sends files with the instructions and tools but no history. The short answer is read to its end, for its usage. */
async function takes(next: Exchange, call: ProviderCall, files: File[]): Promise<boolean> {
  const prompt = call.options.prompt.filter(({ role }) => role === "system");
  prompt.push({ role: "user", content: [{ type: "text", text: "Say OK." }, ...files] });
  let isAnswered = false;
  const emit: ProviderCall["emit"] = (part) => {
    isAnswered ||= isOutput(part);
  };
  try {
    await next(probeOf(call, { prompt, maxOutputTokens: 16 }, emit));
  } catch (error) {
    if (!isAnswered && !mayBeFiles(error)) throw error;
  }
  return isAnswered;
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
  return isRefusal(error) || isRefusal(error, /image|multimodal|\bvision|(content(\[\])?|part)[. ]type/i);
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
