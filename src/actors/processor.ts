import { Wakeup } from "../core/wakeup.js";
import { claimTurns, type TurnHold, type TurnState } from "../db/turns.js";
import type { RoundOutcome, Stage } from "./stage.js";
import { type Extensions, type TurnDependencies, type TurnResources, turnDependencies } from "./turn/dependencies.js";
import { TurnRun } from "./turn/turn-run.js";

export interface ProcessorOptions extends TurnResources, Extensions {
  workerId: string;
  profile: string;
  onlyTenantId: string | undefined;
  /** Asks for another round. */
  wake(): void;
}

const maxClaim = 100;
/** Even a small worker has room for the calls that hang in one outage. */
const leastLendable = 100;

/** Claims as many turns as it has room for, and runs them. It holds no connection while a model or a tool works. */
export class Processor implements Stage {
  readonly #options: ProcessorOptions;
  readonly #dependencies: TurnDependencies;
  readonly #runs = new Set<TurnRun>();
  /** How many of them each tenant has. */
  readonly #running = new Map<string, number>();
  readonly #emptied = new Wakeup();
  /** The runs that have lent their slots, each with how many of its calls did. */
  readonly #lenders = new Map<TurnRun, number>();
  #lastTenant = "";
  #isFull = false;
  #isClaiming = false;
  #isStopping = false;

  constructor(options: ProcessorOptions) {
    this.#options = options;
    this.#dependencies = turnDependencies(options);
  }

  get holds(): TurnHold[] {
    return [...this.#runs].map(({ hold }) => hold);
  }

  /** Its turns, as the database last described them. */
  get turns(): TurnState[] {
    return [...this.#runs].map(({ turn }) => turn);
  }

  isBusy(): boolean {
    return this.#runs.size > 0 || this.#isClaiming;
  }

  async round(): Promise<RoundOutcome> {
    const { db, workerId, profile, concurrency, onlyTenantId } = this.#options;
    const taken = this.#runs.size - Math.min(this.#lenders.size, Math.max(concurrency, leastLendable));
    this.#isFull = taken >= concurrency;
    // A tenth more are spare, for tenants that have no turn here.
    const room = concurrency + (this.#isFull ? Math.floor(concurrency / 10) : 0) - taken;
    if (room <= 0 || this.#isStopping) return "idle";
    this.#isClaiming = true;
    try {
      const { states, more } = await claimTurns(db, {
        ...{ workerId, profile, max: Math.min(room, maxClaim), afterTenant: this.#lastTenant },
        ...{ running: Object.fromEntries(this.#running), spare: this.#isFull, onlyTenant: onlyTenantId },
      });
      this.#lastTenant = states.at(-1)?.tenantId ?? this.#lastTenant;
      for (const state of states) void this.#run(state);
      return !more ? "idle" : states.length > 0 ? "more" : "blocked";
    } finally {
      this.#isClaiming = false;
      this.#emptied.set();
    }
  }

  /** Stops work on turns that were cancelled, or given to another worker. */
  abandon(lost: TurnHold[]): void {
    if (lost.length === 0) return;
    const keys = new Set(lost.map(({ turnId, fence }) => turnId + fence));
    for (const run of this.#runs) if (keys.has(run.hold.turnId + run.hold.fence)) run.abort();
  }

  /** Lets running steps finish for `graceMs`, then aborts the rest and hands their turns back. */
  async stop(graceMs: number): Promise<void> {
    this.#isStopping = true;
    for (const run of this.#runs) run.windDown();
    await this.#untilIdle(graceMs);
    for (const run of this.#runs) run.abort();
    await this.#untilIdle(2000);
    // Not awaited: a tool's post may be waiting for a lock, and closing the pool ends that.
    void this.#dependencies.client.close();
  }

  async #untilIdle(timeoutMs: number): Promise<void> {
    const deadline = Date.now() + timeoutMs;
    while (this.isBusy() && Date.now() < deadline) {
      this.#emptied.clear();
      await this.#emptied.wait(deadline - Date.now());
    }
  }

  async #run(state: TurnState): Promise<void> {
    const run: TurnRun = new TurnRun(this.#dependencies, state, () => this.#lend(run));
    if (this.#isStopping) run.windDown();
    this.#runs.add(run);
    this.#options.giveWay.serve(state.tenantId);
    this.#count(state.tenantId, 1);
    await run.run();
    this.#runs.delete(run);
    this.#count(state.tenantId, -1);
    if (this.#runs.size === 0) this.#emptied.set();
    // A suspect may have kept others from starting.
    if (this.#isFull || state.crashes > 0) this.#options.wake();
  }

  #lend(run: TurnRun): () => void {
    this.#lenders.set(run, (this.#lenders.get(run) ?? 0) + 1);
    if (this.#isFull) this.#options.wake();
    return () => {
      const calls = (this.#lenders.get(run) ?? 1) - 1;
      if (calls > 0) this.#lenders.set(run, calls);
      else this.#lenders.delete(run);
    };
  }

  #count(tenantId: string, turns: number): void {
    const count = (this.#running.get(tenantId) ?? 0) + turns;
    if (count > 0) this.#running.set(tenantId, count);
    else this.#running.delete(tenantId);
  }
}
