import { useEffect } from "preact/hooks";
import type { MediaPart } from "../../src/core/body.js";
import type { BlobRecord } from "../../src/core/records.js";
import { get, request, type Wire } from "../data/api.js";
import { useResource } from "../data/resource.js";
import { ActionButton } from "../parts/action-button.js";
import { facts, fileSize } from "../parts/format.js";
import { Pending } from "../parts/states.js";

const maxPreviewBytes = 10_000_000;

/** An object URL has the console's origin, so it never gets the uploader's type: HTML or SVG would run there. */
async function objectUrl(blobId: string): Promise<string> {
  const bytes = await (await request(`/blobs/${blobId}`)).blob();
  return URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
}

async function save({ id, filename }: Wire<BlobRecord>): Promise<void> {
  const href = await objectUrl(id);
  Object.assign(document.createElement("a"), { href, download: filename ?? id }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function load(blobId: string): Promise<{ blob: Wire<BlobRecord>; preview?: string }> {
  const blob = await get<BlobRecord>(`/blobs/${blobId}/info`);
  const hasPreview = /^image\/(png|jpeg|gif|webp)\b/.test(blob.mimeType) && blob.sizeBytes <= maxPreviewBytes;
  return { blob, preview: hasPreview ? await objectUrl(blobId) : undefined };
}

export function Attachment({ part }: { part: MediaPart }) {
  const file = useResource<Awaited<ReturnType<typeof load>>>(async (known) => known ?? load(part.blobId));
  const { blob, preview } = file.data ?? {};
  useEffect(() => () => preview && URL.revokeObjectURL(preview), [preview]);
  if (!blob) return <Pending of={file} />;
  return (
    <figure class="attachment">
      {preview && <img src={preview} alt={part.caption ?? blob.filename ?? "Attached image"} />}
      <figcaption class="row">
        <ActionButton label={blob.filename ?? "Download"} kind="link" work={() => save(blob)} />
        <span class="note">{facts(fileSize(blob.sizeBytes), part.caption)}</span>
      </figcaption>
    </figure>
  );
}
