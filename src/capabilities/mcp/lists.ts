import { LRUCache } from "lru-cache";
import { withDeadline } from "../../core/deadline.js";
import type { ToolList } from "./listed-tool.js";
import type { ServerSettings } from "./settings.js";

interface Listing {
  /** The last list that came. It outlasts a failure, so that prompts stay the same while the server is down. */
  tools?: ToolList;
  freshUntil: number;
  /** The request that is under way, and the time until which steps wait for it. */
  loading?: { list: Promise<ToolList>; waitUntil: number };
  wasSlow?: boolean;
}

/** So that a command which dies at once is not started by every step. */
const pauseAfterFailureMs = 1000;
/** The wait for a server that has already outlasted a full one. */
const shortWaitMs = 500;

const tokensOf = (tools?: ToolList) => [...(tools?.values() ?? [])].reduce((sum, { tokens }) => sum + tokens, 1);

/** One server's lists of tools, each under a key that stands for the headers with which it was asked for. */
export class Lists {
  readonly #listings = new LRUCache<string, Listing>({
    max: 1000,
    maxSize: 4_000_000,
    sizeCalculation: ({ tools }) => tokensOf(tools),
  });
  readonly #refreshMs: number;
  readonly waitMs: number;

  constructor({ refreshMs = 60_000, listWaitMs = 10_000 }: ServerSettings) {
    this.#refreshMs = refreshMs;
    this.waitMs = listWaitMs;
  }

  /** For a step: a fresh list if one comes in time, or else the last one. */
  async latest(key: string, load: () => Promise<ToolList>, signal: AbortSignal): Promise<ToolList | undefined> {
    const listing = this.#listing(key);
    if (performance.now() < listing.freshUntil) return listing.tools;
    const { list, waitUntil } = this.#refresh(key, listing, load);
    const ms = waitUntil - performance.now();
    if (ms > 0) await withDeadline({ ms, signal, expired: () => new Error() }, () => list).catch(() => {});
    signal.throwIfAborted();
    return listing.tools;
  }

  /** For a call, which another worker may have planned from a newer list. Throws if the server cannot be asked. */
  async having(name: string, key: string, load: () => Promise<ToolList>): Promise<ToolList> {
    const listing = this.#listing(key);
    return listing.tools?.has(name) ? listing.tools : this.#refresh(key, listing, load).list;
  }

  expire(key: string): void {
    const listing = this.#listings.peek(key);
    if (listing) listing.freshUntil = 0;
  }

  #listing(key: string): Listing {
    const listing = this.#listings.get(key) ?? { freshUntil: 0 };
    this.#listings.set(key, listing);
    return listing;
  }

  #refresh(key: string, listing: Listing, load: () => Promise<ToolList>): NonNullable<Listing["loading"]> {
    if (listing.loading) return listing.loading;
    const startedAt = performance.now();
    const settle = (freshForMs: number) => {
      listing.loading = undefined;
      listing.wasSlow = performance.now() - startedAt > this.waitMs;
      listing.freshUntil = performance.now() + Math.min(freshForMs, this.#refreshMs);
    };
    const list = load().then((tools) => {
      listing.tools = tools;
      // The cache measures an entry only as it is added.
      this.#listings.delete(key);
      this.#listings.set(key, listing);
      return tools;
    });
    list.then(
      () => settle(this.#refreshMs),
      () => settle(pauseAfterFailureMs),
    );
    const waitMs = listing.wasSlow ? Math.min(shortWaitMs, this.waitMs) : this.waitMs;
    listing.loading = { list, waitUntil: startedAt + waitMs };
    return listing.loading;
  }
}
