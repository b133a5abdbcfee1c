import type { UIMessageChunk } from "ai";
import { YokeError } from "../../core/errors.js";
import type { LiveEvent } from "../../core/live.js";
import type { LinkedMessage } from "../../core/records.js";
import { isWebAddress } from "../../core/source-link.js";
import { type Call, tenantPath } from "../route.js";

/** What a `useChat` answer has beside its text: sources, tools' files and labels, and the calls that ask the viewer. */
export class ChatExtras {
  readonly #tenant: Call["tenant"];
  #labels = "[]";

  constructor(tenant: Call["tenant"]) {
    this.#tenant = tenant;
  }

  async chunks({ event, data }: LiveEvent, turnIds: string[]): Promise<UIMessageChunk[]> {
    if (event === "message")
      return turnIds.includes(data.turnId ?? "") ? [...sourcesOf(data), ...(await this.#files(data))] : [];
    if (event === "approvals") return [{ type: "data-approvals", data, transient: true }];
    if (event !== "turns") return [];
    const labels = data.turns.flatMap(({ id, labels = [] }) => (turnIds.includes(id) ? labels : []));
    if (JSON.stringify(labels) === this.#labels) return [];
    this.#labels = JSON.stringify(labels);
    return [{ type: "data-labels", data: { labels }, transient: true }];
  }

  async #files({ tenantId, body }: LinkedMessage): Promise<UIMessageChunk[]> {
    const blobsPath = `${tenantPath.replace(":tenant_id", encodeURIComponent(tenantId))}/blobs`;
    const chunks: UIMessageChunk[] = [];
    for (const part of body.parts) {
      const blob = "blobId" in part && (await this.#tenant.blobs.get(part.blobId).catch(unlessErased));
      if (blob) chunks.push({ type: "file", url: `${blobsPath}/${blob.id}`, mediaType: blob.mimeType });
    }
    return chunks;
  }
}

function sourcesOf({ id, body }: LinkedMessage): UIMessageChunk[] {
  return (body.meta?.citations ?? []).map(({ number, collection, key, title, url }) => {
    const source = { sourceId: `${id}-${number}`, title, providerMetadata: { yoke: { number, collection, key } } };
    return url && isWebAddress(url)
      ? { type: "source-url", url, ...source }
      : { type: "source-document", mediaType: "text/markdown", ...source };
  });
}

function unlessErased(error: unknown): undefined {
  if (!(error instanceof YokeError && error.code === "YK404")) throw error;
}
