/** The budget, as a lease sees it. `holding` is the size that one holding would have with `more` bytes. */
export interface Lender {
  allows(lease: Lease, holding: number, more: number): boolean;
  allowsNow(lease: Lease, holding: number, more: number): boolean;
  change(lease: Lease, bytes: number): void;
  /** Calls `retry` whenever memory is freed, until it returns true. */
  wait(lease: Lease, retry: () => boolean): void;
}

/** The memory that one turn holds, by what it is for. Each call sets a holding's size, so it is safe to repeat. */
export class Lease {
  readonly tenantId: string;
  /** Lower for older turns. */
  readonly age: number;
  readonly #lender: Lender;
  readonly #holdings = new Map<string, number>();
  #isClosed = false;

  constructor(lender: Lender, tenantId: string, age: number) {
    this.#lender = lender;
    this.tenantId = tenantId;
    this.age = age;
  }

  get isEmpty(): boolean {
    return this.#holdings.size === 0;
  }

  held(purpose: string): number {
    return this.#holdings.get(purpose) ?? 0;
  }

  /** Waits for room. Call it before the memory is used. */
  async hold(purpose: string, bytes: number, signal: AbortSignal): Promise<void> {
    if (this.holdIfFree(purpose, bytes)) return;
    signal.throwIfAborted();
    await new Promise<void>((resolve, reject) => {
      const giveUp = () => reject(signal.reason);
      signal.addEventListener("abort", giveUp, { once: true });
      this.#lender.wait(this, () => {
        if (signal.aborted) return true;
        if (!this.holdIfFree(purpose, bytes)) return false;
        signal.removeEventListener("abort", giveUp);
        resolve();
        return true;
      });
    });
  }

  /** False where `hold` would wait. */
  holdIfFree(purpose: string, bytes: number): boolean {
    return this.#set(purpose, bytes, "allows");
  }

  /** For what has arrived already, and so cannot wait. If it is refused, the caller must drop it. */
  holdOrRefuse(purpose: string, bytes: number): boolean {
    return this.#set(purpose, bytes, "allowsNow");
  }

  release(): void {
    let bytes = 0;
    for (const holding of this.#holdings.values()) bytes += holding;
    this.#holdings.clear();
    if (bytes > 0) this.#lender.change(this, -bytes);
  }

  /** A model or a tool that was given up on may still ask for more, which nobody would then release. */
  close(): void {
    this.#isClosed = true;
    this.release();
  }

  #set(purpose: string, bytes: number, rule: "allows" | "allowsNow"): boolean {
    const more = bytes - this.held(purpose);
    if (more === 0 || this.#isClosed) return true;
    if (more > 0 && !this.#lender[rule](this, bytes, more)) return false;
    if (bytes > 0) this.#holdings.set(purpose, bytes);
    else this.#holdings.delete(purpose);
    this.#lender.change(this, more);
    return true;
  }
}
