import type { LiveEvent } from "../../core/live.js";
import { Wakeup } from "../../core/wakeup.js";
import { HttpError, willPass } from "../errors.js";
import type { Call } from "../route.js";
import { CatchUp } from "./catch-up.js";
import { rollCallMs, type Snapshot, type Viewer } from "./feed.js";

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

export type Follower = Pick<Call, "caller" | "services" | "hold" | "checkCredential">;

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
  const catchUp = new CatchUp(feed, call.hold, afterSeq);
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
        if (snapshot) events = catchUp.lost(snapshot);
        if (snapshot) events.push(...(await catchUp.next(snapshot)));
      } catch (error) {
        if (!willPass(error)) throw error;
      }
      yield { events, seq: catchUp.seq };
      await viewer.wakeup.wait(catchUp.sent() ?? longestSilenceMs);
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
