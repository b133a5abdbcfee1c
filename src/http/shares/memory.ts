import { HttpError } from "../errors.js";

/** Whose share it comes from. With no tenant it is the server's own, and with no actor the tenant's. */
export interface Holder {
  tenantId?: string;
  actorId?: string | null;
}

const maxActorBytes = 64 * 2 ** 20;

/**
 * The bytes that a server may keep for its callers. A tenant may hold half of what the others leave, and an actor half
 * of what the rest of its tenant leaves, so there is always some for the next to come.
 */
export class MemoryBudget {
  readonly #bytes: number;
  readonly #byTenant = new Map<string, number>();
  readonly #byActor = new Map<string, number>();
  #held = 0;

  constructor(bytes: number) {
    this.#bytes = bytes;
  }

  /** Whose share has no room for so many more bytes, if anyone's. */
  lacking({ tenantId, actorId }: Holder, bytes: number): "server" | "tenant" | "actor" | undefined {
    if (tenantId === undefined) return this.#held + bytes > this.#bytes ? "server" : undefined;
    const ofTenant = this.#byTenant.get(tenantId) ?? 0;
    const tenantShare = (this.#bytes - (this.#held - ofTenant)) / 2;
    if (actorId) {
      const ofActor = this.#byActor.get(actorId) ?? 0;
      if (ofActor + bytes > Math.min((tenantShare - (ofTenant - ofActor)) / 2, maxActorBytes)) return "actor";
    }
    return ofTenant + bytes > tenantShare ? "tenant" : undefined;
  }

  add({ tenantId, actorId }: Holder, bytes: number): void {
    this.#held += bytes;
    if (tenantId !== undefined) addTo(this.#byTenant, tenantId, bytes);
    if (actorId) addTo(this.#byActor, actorId, bytes);
  }
}

function addTo(totals: Map<string, number>, key: string, bytes: number): void {
  const total = (totals.get(key) ?? 0) + bytes;
  if (total === 0) totals.delete(key);
  else totals.set(key, total);
}

/** The part of the budget that one request or feed has. Once closed, it counts nothing. */
export class Hold {
  readonly #budget: MemoryBudget;
  readonly #holder: Holder;
  #bytes = 0;
  #isClosed = false;

  constructor(budget: MemoryBudget, holder: Holder) {
    this.#budget = budget;
    this.#holder = holder;
  }

  get bytes(): number {
    return this.#bytes;
  }

  /** Takes more, or throws the refusal. */
  take(bytes: number): void {
    const share = this.#budget.lacking(this.#holder, bytes);
    if (share === "server") throw new HttpError("YK503", "the server has too many requests under way: try again");
    if (share) throw new HttpError("YK429", `this ${share}'s requests hold all of its share of the server's memory`);
    this.add(bytes);
  }

  tryTake(bytes: number): boolean {
    const fits = bytes <= 0 || !this.#budget.lacking(this.#holder, bytes);
    if (fits) this.add(bytes);
    return fits;
  }

  /** Gives bytes back, if negative, or counts what it is too late to refuse. */
  add(bytes: number): void {
    if (this.#isClosed) return;
    this.#bytes += bytes;
    this.#budget.add(this.#holder, bytes);
  }

  close(): void {
    this.add(-this.#bytes);
    this.#isClosed = true;
  }
}
