import { useRef, useState } from "preact/hooks";
import type { PartInput } from "../../src/core/body.js";
import type { Actor, BlobRecord, Participant } from "../../src/core/records.js";
import { useAction } from "../data/action.js";
import { post, request } from "../data/api.js";
import { Problem } from "../parts/states.js";

/** So that sending again after a failure does not upload again. */
const uploaded = new WeakMap<File, PartInput>();

async function upload(file: File): Promise<PartInput> {
  const known = uploaded.get(file);
  if (known) return known;
  const response = await request("/blobs", { method: "POST", query: { filename: file.name }, body: file });
  const { id }: Pick<BlobRecord, "id"> = await response.json();
  const type = (["image", "audio", "video"] as const).find((kind) => file.type.startsWith(`${kind}/`)) ?? "file";
  uploaded.set(file, { type, blobId: id });
  return { type, blobId: id };
}

/** Both calls return the existing row when there is one. */
async function joinAsOperator(conversationId: string): Promise<string> {
  const actor = await post<Actor>("/actors", { key: "yoke-console", metadata: { name: "Operator" } });
  return (await post<Participant>(`/conversations/${conversationId}/participants`, { actorId: actor.id })).id;
}

/** Every change makes a new id, so only the very same message is taken for a repeat. */
const newMessage = (text = "", files: File[] = []) => ({
  text,
  files,
  clientMsgId: crypto.getRandomValues(new Uint32Array(4)).join("-"),
});

export function Composer({ conversationId, branchId }: { conversationId: string; branchId?: string }) {
  const [{ text, files, clientMsgId }, setMessage] = useState(() => newMessage());
  const picker = useRef<HTMLInputElement>(null);
  const action = useAction();
  const isBlank = !text.trim() && files.length === 0;

  function send(event: Event): void {
    event.preventDefault();
    if (isBlank) return;
    action.run(async () => {
      const parts = [...(text.trim() ? [{ type: "text", text }] : []), ...(await Promise.all(files.map(upload)))];
      await post(`/conversations/${conversationId}/messages`, {
        body: { parts, meta: { clientMsgId } },
        authorParticipantId: await joinAsOperator(conversationId),
        branchId,
      });
      setMessage(newMessage());
    });
  }

  function changeFiles(changed: File[]): void {
    if (!action.isBusy) setMessage(newMessage(text, changed));
  }

  return (
    <form class="composer" onSubmit={send}>
      <textarea
        aria-label="Message"
        placeholder="Write as Operator"
        rows={2}
        value={text}
        readOnly={action.isBusy}
        onInput={(event) => setMessage(newMessage(event.currentTarget.value, files))}
        onKeyDown={(event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && send(event)}
      />
      <div class="row">
        <button type="button" class="quiet" onClick={() => picker.current?.click()}>
          Attach
        </button>
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ currentTarget }) => {
            changeFiles([...files, ...(currentTarget.files ?? [])]);
            currentTarget.value = "";
          }}
        />
        {files.map((file) => (
          <button
            key={file}
            type="button"
            aria-label={`Remove ${file.name}`}
            onClick={() => changeFiles(files.filter((other) => other !== file))}
          >
            {file.name} ×
          </button>
        ))}
        <button type="submit" class="primary last" aria-disabled={isBlank || action.isBusy}>
          {action.isBusy ? "Sending…" : "Send"}
        </button>
        <Problem text={action.error} />
      </div>
    </form>
  );
}
