import type { Watcher, WatchHub } from "../../client/watch-hub.js";
import type { LiveTurn } from "../../core/live.js";
import { type Log, loggable } from "../../core/log.js";
import type { Wakeup } from "../../core/wakeup.js";
import type { Activity, ActivityPoll, Timeline } from "../../db/activity.js";
import type { SharedDatabase } from "../shares/database.js";
import { Hold, type MemoryBudget } from "../shares/memory.js";
import { type Page, Pages } from "./pages.js";

export interface Draft {
  id: string;
  turnId: string;
  participantId: string;
  chunks: number;
  text: string;
}

/** A timeline at one moment. */
export interface Snapshot {
  lastSeq: number;
  lastMessageAt: string | null;
  /** For each time that the database has lost messages, the last seq that it kept. */
  keptSeqs: number[];
  erasures: number;
  erasedSeqs: number[];
  turns: LiveTurn[];
  drafts: Draft[];
}

export interface Viewer {
  /** Null for a key, which needs no stint. */
  readonly actorId: string | null;
  readonly wakeup: Wakeup;
  /** The latest moment at which this viewer was seen to be allowed in, or why it no longer is. */
  sees?: Snapshot | "left" | "deleted";
}

export interface FeedSources {
  database: SharedDatabase;
  memory: MemoryBudget;
  hub: WatchHub;
  poll: ActivityPoll;
  log: Log;
}

const tickMs = 50;
/** A post notifies, but the start of the turn that answers it does not. */
const alertMs = 1000;
const draftPauseMs = 5000;
/** Viewers are woken this often even without news, to check their credentials. The hub polls once a second. */
export const rollCallMs = 900;

/** Polls one timeline for all of a server's viewers of it: quickly while a model may be writing, else when woken. */
export class Feed {
  readonly #sources: FeedSources;
  readonly #timeline: Timeline;
  readonly #viewers = new Set<Viewer>();
  readonly #watcher: Watcher;
  readonly #pages: Pages;
  /** For the text of the snapshot's drafts. */
  readonly #hold: Hold;
  #snapshot: Snapshot = {
    lastSeq: -1,
    lastMessageAt: null,
    keptSeqs: [],
    erasures: 0,
    erasedSeqs: [],
    turns: [],
    drafts: [],
  };
  #alertUntil = 0;
  #rollCallAt = Date.now();
  #version = "";
  #isFailing = false;
  #noDraftsUntil = 0;

  constructor(sources: FeedSources, timeline: Timeline) {
    this.#sources = sources;
    this.#timeline = timeline;
    this.#watcher = sources.hub.add(timeline.conversationId, -1);
    this.#pages = new Pages(sources, timeline);
    this.#hold = new Hold(sources.memory, { tenantId: timeline.tenantId });
  }

  get isClosed(): boolean {
    return this.#sources.hub.isClosed;
  }

  add(viewer: Viewer): void {
    this.#viewers.add(viewer);
    this.#watcher.wakeup.set();
  }

  remove(viewer: Viewer): void {
    this.#viewers.delete(viewer);
    if (this.#viewers.size === 0) this.#watcher.wakeup.set();
  }

  read(afterSeq: number, throughSeq: number): Promise<Page> {
    return this.#pages.read(afterSeq, throughSeq);
  }

  /** Runs until the last viewer has gone. `onEnd` is called in that same moment, so that none joins a dead feed. */
  async run(onEnd: () => void): Promise<void> {
    const { wakeup } = this.#watcher;
    while (this.#viewers.size > 0 && !this.isClosed) {
      wakeup.clear();
      await this.#refresh();
      await wakeup.wait(this.#pauseMs());
    }
    onEnd();
    this.#hold.close();
    this.#sources.hub.remove(this.#timeline.conversationId, this.#watcher);
    for (const viewer of this.#viewers) viewer.wakeup.set();
  }

  #pauseMs(): number | undefined {
    const { turns, drafts } = this.#snapshot;
    const isWriting = drafts.length > 0 || turns.some(({ status }) => status === "running");
    if (this.#isFailing || !(isWriting || Date.now() < this.#alertUntil)) return undefined;
    // On a common beat, so that the polls of all feeds share a statement.
    return tickMs - (Date.now() % tickMs);
  }

  async #refresh(): Promise<void> {
    const viewers = [...this.#viewers];
    const held = this.#snapshot.drafts.map(({ turnId, id, chunks }) => [turnId, { id, chunks }]);
    let activity: Activity | undefined;
    try {
      activity = await this.#sources.poll({
        ...this.#timeline,
        viewerActorIds: [...new Set(viewers.flatMap(({ actorId }) => actorId ?? []))],
        // After an outage the same count may stand for other erasures.
        erasures: this.#isFailing ? -1 : this.#snapshot.erasures,
        lastSeq: this.#snapshot.lastSeq,
        lastMessageAt: this.#snapshot.lastMessageAt,
        drafts: Date.now() < this.#noDraftsUntil ? null : Object.fromEntries(held),
      });
      this.#isFailing = false;
    } catch (error) {
      if (!(this.#isFailing || this.isClosed))
        this.#sources.log.warn(loggable(error), "A stream is waiting for the database.");
      this.#isFailing = true;
      return;
    }
    if (activity) this.#advance(activity);
    const gone = new Set<string | null>(activity?.viewersGone);
    const isRollCall = Date.now() - this.#rollCallAt >= rollCallMs;
    if (isRollCall) this.#rollCallAt = Date.now();
    for (const viewer of viewers.filter(({ sees }) => sees !== "left")) {
      const sees = !activity ? "deleted" : gone.has(viewer.actorId) ? "left" : this.#snapshot;
      if (sees !== viewer.sees || isRollCall) viewer.wakeup.set();
      viewer.sees = sees;
    }
  }

  #advance({ lastSeq, lastMessageAt, keptSeq, erasures, erasedSeqs, turns, drafts }: Activity): void {
    const before = this.#snapshot;
    const isNews = before.lastSeq < 0 ? turns.length > 0 : lastSeq !== before.lastSeq;
    if (isNews) this.#alertUntil = Date.now() + alertMs;
    this.#pages.forget();
    const version = JSON.stringify([
      lastMessageAt,
      erasures,
      turns,
      Object.values(drafts).map(({ id, chunks }) => [id, chunks]),
    ]);
    if (version === this.#version && !erasedSeqs) return;
    this.#version = version;
    this.#snapshot = {
      ...{ lastSeq, lastMessageAt, erasures, turns },
      keptSeqs: keptSeq === null ? before.keptSeqs : [...before.keptSeqs, keptSeq],
      erasedSeqs: erasedSeqs ?? (keptSeq === null ? before.erasedSeqs : []),
      drafts: Object.entries(drafts).map(([turnId, { id, chunks, text }]) => {
        const held = before.drafts.find((draft) => draft.id === id);
        const { participantId } = held ?? (turns.find((turn) => turn.id === turnId) as LiveTurn);
        return { id, turnId, participantId, chunks, text: (held?.text ?? "") + text };
      }),
    };
    if (this.#hold.tryTake(draftBytes(this.#snapshot) - this.#hold.bytes)) return;
    // The tenant's share is full, so its viewers do without drafts for a while. They still get the messages.
    this.#snapshot.drafts = [];
    this.#hold.add(-this.#hold.bytes);
    this.#noDraftsUntil = Date.now() + draftPauseMs;
  }
}

export function draftBytes({ drafts }: Snapshot): number {
  return drafts.reduce((bytes, { text }) => bytes + 2 * text.length, 0);
}
