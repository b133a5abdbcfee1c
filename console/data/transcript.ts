import { useRef } from "preact/hooks";
import type { Conversation, LinkedMessage } from "../../src/core/records.js";
import { get, list, type Wire } from "./api.js";
import { type Resource, refresh, useResource } from "./resource.js";

export type Entry = Wire<LinkedMessage>;

interface Loaded extends Pick<Conversation, "lastSeq" | "erasures"> {
  messages: Entry[];
}

export interface Transcript extends Resource<Loaded> {
  /** Undefined once the first message is shown. */
  showEarlier?(): void;
}

/** The end of a timeline, kept up to date, and reaching back at least to `reachSeq`. */
export function useTranscript(id: string, branchId?: string, reachSeq = Infinity): Transcript {
  const wantedSeq = useRef(Infinity);
  wantedSeq.current = Math.min(wantedSeq.current, reachSeq);
  const read = async (from: { afterSeq?: number; beforeSeq?: number }, pages: number) =>
    (await list<LinkedMessage>(`/conversations/${id}/messages`, { branchId, ...from }, pages)).items;

  const resource = useResource<Loaded>(async (previous) => {
    const { lastSeq, erasures } = await get<Conversation>(`/conversations/${id}`);
    let messages = previous?.erasures === erasures && previous.lastSeq <= lastSeq ? previous.messages : [];
    const last = messages.at(-1);
    if (!last) messages = await read({}, 1);
    else if (lastSeq !== previous?.lastSeq) messages = [...messages, ...(await read({ afterSeq: last.seq }, Infinity))];
    while (messages[0] && messages[0].seq > wantedSeq.current) {
      const earlier = await read({ beforeSeq: messages[0].seq }, 1);
      if (earlier.length === 0) break;
      messages = [...earlier, ...messages];
    }
    return { lastSeq, erasures, messages };
  });

  const firstSeq = resource.data?.messages[0]?.seq ?? 1;
  function showEarlier(): void {
    wantedSeq.current = firstSeq - 1;
    refresh();
  }
  return { ...resource, ...(firstSeq > 1 && { showEarlier }) };
}
