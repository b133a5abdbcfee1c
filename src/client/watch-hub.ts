import type pg from "pg";
import { Wakeup } from "../core/wakeup.js";
import { Listener } from "../db/connections/listener.js";
import type { Queryable } from "../db/query.js";

export interface Watcher {
  /** The last seq that it has read. With -1 every event wakes it, also those that have no seq. */
  cursor: number;
  readonly wakeup: Wakeup;
}

const pollMs = 250;
/** While notifications arrive, polling only has to notice what sends none: a viewer leaving, or `yoke.notify = off`. */
const pollsSkippedWhileListening = 3;

/** Wakes every watcher of a client from one listening connection, which opens with the first of them. */
export class WatchHub {
  readonly #db: Queryable;
  readonly #connection: pg.ClientConfig;
  readonly #watchers = new Map<string, Set<Watcher>>();
  #listener: Listener | undefined;
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(db: Queryable, connection: pg.ClientConfig) {
    this.#db = db;
    this.#connection = connection;
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  add(conversationId: string, cursor: number): Watcher {
    if (!this.#isClosed) this.#listener ??= this.#listen();
    const watcher = { cursor, wakeup: new Wakeup() };
    const key = String(conversationId).toLowerCase();
    this.#watchers.set(key, (this.#watchers.get(key) ?? new Set()).add(watcher));
    return watcher;
  }

  remove(conversationId: string, watcher: Watcher): void {
    const key = String(conversationId).toLowerCase();
    const watchers = this.#watchers.get(key);
    watchers?.delete(watcher);
    if (watchers?.size === 0) this.#watchers.delete(key);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearInterval(this.#timer);
    this.#wakeAll();
    await this.#listener?.close();
  }

  #listen(): Listener {
    let polls = 0;
    this.#timer = setInterval(() => {
      if (!this.#listener?.isListening || ++polls % (pollsSkippedWhileListening + 1) === 0) this.#wakeAll();
    }, pollMs);
    return new Listener({
      connection: this.#connection,
      db: this.#db,
      channels: { yoke_stream: (payload) => this.#hear(payload) },
      onState: () => this.#wakeAll(),
    });
  }

  #hear(payload: string): void {
    const [, conversationId = "", seq] = /"conversationId":"([^"]+)","seq":(\d*)/.exec(payload) ?? [];
    for (const watcher of this.#watchers.get(conversationId) ?? []) {
      if (Number(seq) > watcher.cursor) watcher.wakeup.set();
    }
  }

  #wakeAll(): void {
    for (const watchers of this.#watchers.values()) for (const { wakeup } of watchers) wakeup.set();
  }
}
