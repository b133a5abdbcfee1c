import type { Timeline } from "../../db/activity.js";
import { Feed, type FeedSources, type Viewer } from "./feed.js";

/** The timelines that one server's viewers are watching. They share one listening connection and one poll. */
export class Feeds {
  readonly #sources: FeedSources;
  readonly #open = new Map<string, Feed>();

  constructor(sources: FeedSources) {
    this.#sources = sources;
  }

  join(timeline: Timeline, viewer: Viewer): Feed {
    const key = JSON.stringify([timeline.tenantId, timeline.conversationId, timeline.branchId]);
    const running = this.#open.get(key);
    const feed = running ?? new Feed(this.#sources, timeline);
    feed.add(viewer);
    if (!running) {
      this.#open.set(key, feed);
      void feed.run(() => this.#open.delete(key));
    }
    return feed;
  }

  /** Ends every stream. */
  close(): Promise<void> {
    return this.#sources.hub.close();
  }
}
