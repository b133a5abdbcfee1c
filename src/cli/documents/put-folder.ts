import { basename, resolve } from "node:path";
import { UnreadableError } from "../../capabilities/files/conversion.js";
import { Converter } from "../../capabilities/files/converter.js";
import type { Documents } from "../../client/documents.js";
import { messageOf, SetupError } from "../../core/errors.js";
import type { DocumentRecord } from "../../core/records.js";
import { isWebAddress } from "../../core/source-link.js";
import { oneLine } from "../terminal-text.js";
import { type Listed, listFiles } from "./list-files.js";
import { isDocument, readDocument } from "./read-document.js";

export interface PutOptions {
  collection?: string;
  baseUrl?: string;
  prune?: boolean;
}

type Outcome = "added" | "updated" | "unchanged" | "deleted" | "skipped" | "failed";

/** Stores each file in a transaction of its own, says what became of it, and goes on after one that cannot be read. */
export async function putFolder(documents: Documents, folder: string, options: PutOptions) {
  const { collection = basename(resolve(folder)), baseUrl, prune } = options;
  if (baseUrl !== undefined && !isWebAddress(baseUrl)) throw new SetupError("--base-url must be an http or https URL");
  const files = await listFiles(folder).catch((error) => {
    throw new SetupError(`The folder cannot be read: ${messageOf(error)}`);
  });
  // With --prune, a wrong path would otherwise empty the collection.
  if (!files.some(({ key }) => isDocument(key)))
    throw new SetupError(`${folder} has no Markdown, HTML, text, PDF or office file`);

  const stored = await storedIn(documents, collection);
  const converter = new Converter({ ms: 120_000, memoryBytes: 2 ** 30 });
  const counts: Record<Outcome, number> = { added: 0, updated: 0, unchanged: 0, deleted: 0, skipped: 0, failed: 0 };
  function report(place: string, key: string, outcome: Outcome, detail?: string): void {
    counts[outcome]++;
    console.error(oneLine(`${place} ${outcome} ${key}${detail ? `: ${detail}` : ""}`));
  }

  async function put({ path, key, fault }: Listed): Promise<[Outcome, detail?: string]> {
    if (fault) return ["failed", fault];
    if (!isDocument(key)) return ["skipped", "it is not a Markdown, HTML, text, PDF or office file"];
    const { title, body, doubt } = await readDocument(path, converter);
    const url = baseUrl && `${baseUrl.replace(/\/$/, "")}/${key.split("/").map(encodeURIComponent).join("/")}`;
    const { updatedAt } = await documents.put(collection, key, { title, body, url });
    const before = stored.get(key)?.updatedAt;
    return [!before ? "added" : before.getTime() === updatedAt.getTime() ? "unchanged" : "updated", doubt];
  }

  try {
    for (const [index, file] of files.entries()) {
      const [outcome, detail] = await put(file).catch(unlessFatal);
      report(`[${index + 1}/${files.length}]`, file.key, outcome, detail);
    }
  } finally {
    converter.stop();
  }
  for (const key of prune ? keysWithoutFile(stored.keys(), files) : []) {
    await documents.delete(collection, key);
    report("", key, "deleted");
  }
  const summary = Object.entries(counts).flatMap(([outcome, count]) => (count > 0 ? `${count} ${outcome}` : []));
  console.log(oneLine(`${collection}: ${summary.join(", ")}`));
  return counts;
}

async function storedIn(documents: Documents, collection: string): Promise<Map<string, DocumentRecord>> {
  const stored = new Map<string, DocumentRecord>();
  let page: DocumentRecord[] = [];
  do {
    page = await documents.list({ collection, afterId: page.at(-1)?.id, maxRows: 1000 });
    for (const document of page) stored.set(document.key, document);
  } while (page.length === 1000);
  return stored;
}

/** A fault of one file is its outcome. Any other, such as a lost connection, would fail all the rest too. */
function unlessFatal(error: unknown): [Outcome, string] {
  const { code, path } = error as NodeJS.ErrnoException;
  if (error instanceof UnreadableError || code === "YK413" || path !== undefined) return ["failed", messageOf(error)];
  throw error;
}

/** What is there but could not be read keeps its document. */
function keysWithoutFile(keys: Iterable<string>, files: Listed[]): string[] {
  const present = new Set(files.map(({ key }) => key));
  const unlisted = files.filter(({ fault }) => fault);
  return [...keys].filter((key) => !present.has(key) && !unlisted.some((folder) => key.startsWith(folder.key)));
}
