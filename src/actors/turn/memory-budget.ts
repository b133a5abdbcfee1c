import { Lease, type Lender } from "./lease.js";

interface Account {
  bytes: number;
  /** The one turn that may go past the tenant's share. */
  leader?: Lease;
}

/**
 * Shares a worker's heap among turns. A tenant may hold as much as is still free, so a lone one gets half, and there
 * is room for the next. Past that its turns wait, oldest first. One of them goes on regardless, because turns that each
 * hold a part of what they need would wait for each other for ever. Past the whole budget, one in the worker does.
 */
export class MemoryBudget implements Lender {
  readonly #capacity: number;
  /** Holdings of this size are never refused: the number of turns bounds them. */
  readonly #smallBytes: number;
  readonly #accounts = new Map<string, Account>();
  #waiting: { lease: Lease; retry(): boolean }[] = [];
  #used = 0;
  #leases = 0;
  #leader: Lease | undefined;

  constructor(capacity: number, concurrency: number) {
    this.#capacity = capacity;
    this.#smallBytes = capacity / concurrency / 5;
  }

  lease(tenantId: string): Lease {
    return new Lease(this, tenantId, ++this.#leases);
  }

  change(lease: Lease, bytes: number): void {
    const account = this.#accounts.get(lease.tenantId) ?? { bytes: 0 };
    account.bytes += bytes;
    this.#used += bytes;
    if (lease.isEmpty && account.leader === lease) account.leader = undefined;
    if (lease.isEmpty && this.#leader === lease) this.#leader = undefined;
    if (account.bytes > 0) this.#accounts.set(lease.tenantId, account);
    else this.#accounts.delete(lease.tenantId);
    if (bytes < 0) this.#serve();
  }

  /** What cannot wait, such as an answer on its way in, may take three times what is free. */
  allowsNow(lease: Lease, holding: number, more: number): boolean {
    return holding <= this.#smallBytes || this.#isWithin(3, lease, more) || this.#leads(lease, more);
  }

  allows(lease: Lease, holding: number, more: number): boolean {
    if (holding <= this.#smallBytes) return true;
    const isNext = !this.#waiting.some(
      (other) => other.lease.tenantId === lease.tenantId && other.lease.age < lease.age,
    );
    if (isNext && this.#isWithin(1, lease, more)) return true;
    return (isNext || this.#accounts.get(lease.tenantId)?.leader === lease) && this.#leads(lease, more);
  }

  wait(lease: Lease, retry: () => boolean): void {
    this.#waiting.push({ lease, retry });
  }

  #isWithin(timesFree: number, { tenantId }: Lease, more: number): boolean {
    return this.#heldBy(tenantId) + more <= timesFree * (this.#capacity - this.#used - more);
  }

  #leads(lease: Lease, more: number): boolean {
    const account = this.#accounts.get(lease.tenantId) ?? { bytes: 0 };
    if ((account.leader ?? lease) !== lease) return false;
    if (this.#used + more > this.#capacity) {
      if ((this.#leader ?? lease) !== lease) return false;
      this.#leader = lease;
    }
    this.#accounts.set(lease.tenantId, Object.assign(account, { leader: lease }));
    return true;
  }

  #heldBy(tenantId: string): number {
    return this.#accounts.get(tenantId)?.bytes ?? 0;
  }

  #serve(): void {
    if (this.#waiting.length === 0) return;
    const inOrder = this.#waiting.sort(
      ({ lease: a }, { lease: b }) => this.#heldBy(a.tenantId) - this.#heldBy(b.tenantId) || a.age - b.age,
    );
    this.#waiting = [];
    for (const waiter of inOrder) if (!waiter.retry()) this.#waiting.push(waiter);
  }
}
