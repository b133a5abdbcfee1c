import type { LiveEvent } from "../../core/live.js";
import { Wakeup } from "../../core/wakeup.js";
import { HttpError, isOutage } from "../errors.js";
import type { Call } from "../route.js";
import { type Feed, rollCallMs, type Snapshot, type Viewer } from "./feed.js";
import { Shown } from "./shown.js";

export interface Position {
  conversationId: string;
  branchId: string | null;
  afterSeq: number;
}

export interface Update {
  events: LiveEvent[];
  /** Every message up to this seq has now been given. */
  seq: number;
}

export type Follower = Pick<Call, "caller" | "services" | "checkCredential">;

const longestSilenceMs = 5000;

/**
 * Gives what happens on a timeline, in updates that may be empty, and throws when the viewer may see no more.
 * It reads only when asked for the next update, so nothing queues up behind a slow viewer.
 */
export async function* follow(call: Follower, position: Position, signal: AbortSignal): AsyncGenerator<Update, void> {
  const { conversationId, branchId, afterSeq } = position;
  const { tenantId, actorId } = call.caller;
  const viewer: Viewer = { actorId, wakeup: new Wakeup() };
  const feed = call.services.feeds.join({ tenantId, conversationId, branchId }, viewer);
  const shown = new Shown(afterSeq);
  signal.addEventListener("abort", () => viewer.wakeup.set());
  let checkedAt = performance.now();
  try {
    while (!signal.aborted) {
      if (feed.isClosed) throw new HttpError("YK503", "the server is stopping: connect again");
      viewer.wakeup.clear();
      let events: LiveEvent[] = [];
      try {
        if (performance.now() - checkedAt >= rollCallMs) {
          const askedAt = performance.now();
          await call.checkCredential();
          checkedAt = askedAt;
        }
        const snapshot = visibleTo(viewer, conversationId);
        if (snapshot) events = shown.lost(snapshot);
        if (snapshot) events.push(...(await catchUp(feed, shown, snapshot, viewer.wakeup)));
      } catch (error) {
        if (!isOutage(error)) throw error;
      }
      yield { events, seq: shown.seq };
      await viewer.wakeup.wait(longestSilenceMs);
    }
  } finally {
    feed.remove(viewer);
  }
}

function visibleTo({ sees, actorId }: Viewer, conversationId: string): Snapshot | undefined {
  if (sees === "left") throw new HttpError("YK403", `actor ${actorId} has left conversation ${conversationId}`);
  if (sees === "deleted") throw new HttpError("YK404", `conversation ${conversationId} was deleted`);
  return sees;
}

/** One page at a time, so that a viewer who is far behind is checked again before each. */
async function catchUp(feed: Feed, shown: Shown, snapshot: Snapshot, again: Wakeup): Promise<LiveEvent[]> {
  const page = shown.seq < snapshot.lastSeq ? await feed.read(shown.seq, snapshot.lastSeq) : [];
  const events = shown.messages(page);
  if (page.length === 0 || shown.seq === snapshot.lastSeq) return [...events, ...shown.rest(snapshot)];
  again.set();
  return events;
}
