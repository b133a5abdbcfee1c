import { Wakeup } from "../core/wakeup.js";
import { call } from "./call.js";
import type { Queryable } from "./query.js";

/** A stream lapses after three times as long. */
const renewalMs = 10_000;

/** Keeps one server's streams counted against their actors while they are open. */
export class OpenStreams {
  readonly #db: Queryable;
  readonly #open = new Set<string>();
  readonly #closed: string[] = [];
  readonly #wakeup = new Wakeup();
  #running: Promise<void> | undefined;

  constructor(db: Queryable) {
    this.#db = db;
  }

  add(id: string): void {
    this.#open.add(id);
    this.#running ??= this.#run();
  }

  remove(id: string): void {
    if (this.#open.delete(id)) this.#closed.push(id);
    this.#wakeup.set();
  }

  async removeAll(): Promise<void> {
    for (const id of this.#open) this.remove(id);
    await this.#running;
  }

  async #run(): Promise<void> {
    let renewAt = performance.now() + renewalMs;
    while (this.#open.size + this.#closed.length > 0) {
      await this.#wakeup.wait(Math.max(renewAt - performance.now(), 0));
      this.#wakeup.clear();
      const isDue = performance.now() >= renewAt;
      if (isDue) renewAt = performance.now() + renewalMs;
      const news = { openIds: isDue ? [...this.#open] : [], closedIds: this.#closed.splice(0) };
      // If this fails, the closed streams lapse by themselves, and the open ones are named again in time.
      await call(this.#db, "yoke.limit_track_streams", news).catch(() => {});
    }
    this.#running = undefined;
  }
}
