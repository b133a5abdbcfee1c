import { createParser } from "eventsource-parser";
import { useEffect, useRef, useState } from "preact/hooks";
import type { LiveEvent } from "../../src/core/live.js";
import { request } from "./api.js";
import { refresh } from "./resource.js";
import type { Transcript } from "./transcript.js";

export interface Draft {
  id: string;
  participantId: string;
  text: string;
  /** Set once it has become a message. */
  messageId?: string;
}

const reconnectMs = 2000;

function advance(drafts: Draft[], { event, data }: LiveEvent): Draft[] {
  if (event === "draft") {
    if (data.offset === 0) return [...drafts, data];
    return drafts.map((draft) => (draft.id === data.id ? { ...draft, text: draft.text + data.text } : draft));
  }
  if (event !== "draft-end") return drafts;
  const { id, messageId } = data;
  return drafts.flatMap((draft) => (draft.id !== id ? [draft] : messageId ? [{ ...draft, messageId }] : []));
}

/** EventSource cannot send a key, so the stream is fetched. */
async function readEvents(response: Response, onEvent: (event: LiveEvent) => void): Promise<void> {
  const parser = createParser({
    onEvent: ({ event, data }) => onEvent({ event, data: JSON.parse(data) } as LiveEvent),
  });
  await response.body?.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write: parser.feed }));
}

/** A browser allows six connections to a server, so a tab in the background gives its streams up. */
function useIsVisible(): boolean {
  const [isVisible, setIsVisible] = useState(!document.hidden);
  useEffect(() => {
    const follow = () => setIsVisible(!document.hidden);
    document.addEventListener("visibilitychange", follow);
    return () => document.removeEventListener("visibilitychange", follow);
  }, []);
  return isVisible;
}

/** Refreshes the screen when something happens on a timeline, and gives the drafts that are being written there. */
export function useLive(conversationId: string, branchId: string | undefined, { data }: Transcript): Draft[] {
  const [drafts, setDrafts] = useState<Draft[]>([]);
  const afterSeq = useRef<number | undefined>(undefined);
  afterSeq.current = data?.lastSeq;
  const isWanted = useIsVisible() && data !== undefined;

  useEffect(() => {
    if (!isWanted) return;
    const stop = new AbortController();
    function onEvent(event: LiveEvent): void {
      setDrafts((before) => advance(before, event));
      if (event.event !== "draft") refresh();
    }
    async function follow(): Promise<void> {
      while (!stop.signal.aborted) {
        const query = { branchId, afterSeq: afterSeq.current };
        // A failure is reported by the next poll, which meets it too.
        await request(`/conversations/${conversationId}/events`, { query, signal: stop.signal })
          .then((response) => readEvents(response, onEvent))
          .catch(() => {});
        setDrafts([]);
        await new Promise((resolve) => setTimeout(resolve, reconnectMs));
      }
    }
    void follow();
    return () => stop.abort();
  }, [conversationId, branchId, isWanted]);

  // A finished draft stays until its message has loaded, so that the text does not blink.
  const isAwaited = ({ messageId }: Draft) => !messageId || !data?.messages.some(({ id }) => id === messageId);
  useEffect(() => setDrafts((before) => before.filter(isAwaited)), [data]);
  return drafts.filter(isAwaited);
}
