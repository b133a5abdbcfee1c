import type { Agent } from "../../agents/definition.js";
import { ModelError, messageOf } from "../../core/errors.js";
import { loggable } from "../../core/log.js";
import type { CallResult, TurnChange, TurnHold, TurnState } from "../../db/turns.js";
import { Committer } from "./committer.js";
import type { TurnDependencies } from "./dependencies.js";
import { lacksMetadata, withMetadata } from "./large-metadata.js";
import type { Lease } from "./lease.js";
import { contextOf, type TurnScope } from "./scope.js";
import { Setback, setback } from "./setback.js";
import { takeStep } from "./step/take-step.js";
import { CallRunner } from "./tools/call-runner.js";
import type { ToolContext } from "./tools/tool-context.js";

const maxCharges = 3;
const handBack: TurnChange = { kind: "release", delayMs: 0 };
const resultsOf = (results: CallResult[] = []): TurnChange[] =>
  results.length > 0 ? [{ kind: "results", results }] : [];

/** One worker's hold on one turn: does what the database says is next, and stores it, until the turn is over. */
export class TurnRun {
  readonly hold: TurnHold;
  readonly #dependencies: TurnDependencies;
  readonly #committer: Committer;
  readonly #memory: Lease;
  readonly #work = new AbortController();
  readonly #lendSlot: TurnScope["lendSlot"];
  #turn: TurnState;
  #agent: Agent<ToolContext> | undefined;
  #calls: CallRunner | undefined;
  #isWindingDown = false;

  constructor(dependencies: TurnDependencies, turn: TurnState, lendSlot: TurnScope["lendSlot"]) {
    this.#lendSlot = lendSlot;
    this.hold = { turnId: turn.turnId, fence: turn.fence };
    this.#dependencies = dependencies;
    this.#committer = new Committer(dependencies, this.hold, turn.tenantId);
    this.#memory = dependencies.memory.lease(turn.tenantId);
    this.#turn = turn;
  }

  get turn(): TurnState {
    return this.#turn;
  }

  /** Lets the step under way finish, then hands the turn back. */
  windDown(): void {
    this.#isWindingDown = true;
  }

  /** Aborts the model call or the tools, and hands the turn back if it is still this worker's. */
  abort(): void {
    this.#work.abort(new Error("The turn was cancelled, or handed to another worker"));
  }

  async run(): Promise<void> {
    try {
      for (;;) {
        const next = await this.#store(await this.#nextChanges());
        if (!next) return;
        this.#turn = next;
        if (!this.#isRunningCalls) this.#memory.release();
      }
    } catch (error) {
      // The heartbeat finds a turn that its worker no longer holds, and frees it.
      this.#dependencies.log.error({ ...this.hold, ...loggable(error) }, "A turn could not be stored.");
    } finally {
      if (this.#isRunningCalls) this.abort();
      this.#committer.close();
      this.#memory.close();
    }
  }

  get #isRunningCalls(): boolean {
    return this.#calls?.isIdle === false;
  }

  async #nextChanges(): Promise<TurnChange[]> {
    let turn = this.#turn;
    const memory = this.#memory;
    const { signal } = this.#work;
    try {
      signal.throwIfAborted();
      if (this.#isWindingDown && !turn.calls) return [handBack];
      // Calls that have started are seen through, even if this worker cannot run the definition that has come since.
      if (!this.#agent || !this.#isRunningCalls) this.#agent = await this.#dependencies.agentOf(turn);
      if (turn.crashes > 0 && turn.charges >= maxCharges) {
        throw new ModelError("permanent", `The worker died during this turn ${turn.crashes} times, so it was given up`);
      }
      if (lacksMetadata(turn))
        turn = await withMetadata(turn, this.#dependencies.bulkDb(turn.tenantId), memory, signal);
      const agent = this.#agent;
      const record = (fact: TurnChange) => this.#committer.record(fact);
      const context = contextOf(turn, agent);
      const changes = await this.#advance({ context, turn, agent, signal, memory, record, lendSlot: this.#lendSlot });
      return this.#isWindingDown && !this.#isRunningCalls ? [...changes, handBack] : changes;
    } catch (error) {
      return signal.aborted ? [...resultsOf(this.#calls?.takeResults()), handBack] : [this.#setback(error)];
    }
  }

  async #advance(scope: TurnScope): Promise<TurnChange[]> {
    if (!scope.turn.calls) return takeStep(scope, this.#dependencies);
    this.#calls ??= new CallRunner(this.#dependencies, scope.signal);
    return resultsOf(await this.#calls.nextResults(scope));
  }

  #setback(error: unknown): TurnChange {
    const change = setback(error, this.#turn, this.#agent?.definition);
    const { log } = this.#dependencies;
    const turnId = this.hold.turnId;
    if (change.kind === "decline") {
      log.info({ turnId }, "A turn was left to other workers, since the config file lacks its agent or a tool.");
      return change;
    }
    if (error instanceof Setback && error.isRoutine && change.kind !== "failure") return change;
    // What a model function threw points at the user's own code.
    const origin = (error instanceof ModelError && error.cause) || error;
    const retryInMs = "delayMs" in change ? change.delayMs : undefined;
    log.warn(
      { turnId, agent: this.#agent?.name, retryInMs, ...loggable(origin) },
      `${change.kind === "failure" ? "A turn failed" : "A step will be tried again"}. The reason is in yoke.turns.`,
    );
    return change;
  }

  /** Stores the changes or, if the database refuses them, the nearest thing that keeps the turn from sticking. */
  async #store(changes: TurnChange[]): Promise<TurnState | undefined> {
    try {
      return await this.#committer.commit(changes);
    } catch (error) {
      this.#dependencies.workerGone.throwIfAborted();
      const [first, ...rest] = changes;
      if (first?.kind === "failure") return this.#committer.commit([{ ...first, notice: null }]);
      if (first?.kind !== "results") return this.#committer.commit([this.#setback(error)]);
      const results = first.results as CallResult[];
      if (results.length > 1) {
        for (const result of results.slice(0, -1)) await this.#store(resultsOf([result]));
        return this.#store([...resultsOf(results.slice(-1)), ...rest]);
      }
      const output = `The call ran, but its result could not be stored: ${messageOf(error).slice(0, 500)}`;
      const errors = results.map(({ callId }) => ({ callId, output, isError: true }));
      return this.#committer.commit([...resultsOf(errors), ...rest]);
    }
  }
}
