import { setTimeout as sleep } from "node:timers/promises";
import { addUsage, noUsage } from "../../agents/call-model.js";
import type { Agent } from "../../agents/definition.js";
import { ModelError, messageOf } from "../../core/errors.js";
import { loggable } from "../../core/log.js";
import type { Usage } from "../../core/model.js";
import { retryTransient } from "../../db/faults.js";
import type { TurnChange, TurnHold, TurnState } from "../../db/turns.js";
import { CallRunner } from "./call-runner.js";
import type { TurnDependencies } from "./dependencies.js";
import { setback } from "./setback.js";
import { think } from "./think.js";
import type { ToolContext } from "./tool-context.js";

const maxCrashes = 5;
const handBack = { delayMs: 0 };

/** One worker's hold on one turn: does what the database says is next, and stores it, until the turn is over. */
export class TurnRun {
  readonly hold: TurnHold;
  readonly #dependencies: TurnDependencies;
  readonly #work = new AbortController();
  #turn: TurnState;
  #agent: Agent<ToolContext> | undefined;
  #calls: CallRunner | undefined;
  #isWindingDown = false;
  /** What the model has used since the last commit. */
  #used = noUsage;

  constructor(dependencies: TurnDependencies, turn: TurnState) {
    this.hold = { turnId: turn.turnId, fence: turn.fence };
    this.#dependencies = dependencies;
    this.#turn = turn;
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
        const next = await this.#store(await this.#nextChange());
        if (!next) return;
        this.#turn = next;
      }
    } catch (error) {
      // The heartbeat finds a turn that its worker no longer holds, and frees it.
      this.#dependencies.log.error({ ...this.hold, ...loggable(error) }, "A turn could not be stored.");
    } finally {
      if (this.#calls?.isIdle === false) this.abort();
    }
  }

  async #nextChange(): Promise<TurnChange> {
    const turn = this.#turn;
    const { signal } = this.#work;
    try {
      signal.throwIfAborted();
      if (this.#isWindingDown && !turn.calls) return { release: handBack };
      this.#agent = await this.#dependencies.agentOf(turn);
      if (turn.crashes >= maxCrashes) {
        throw new ModelError("permanent", `The worker died during this turn ${turn.crashes} times, so it was given up`);
      }
      const change = await this.#advance(this.#agent, turn, signal);
      return this.#isWindingDown && this.#calls?.isIdle !== false ? { ...change, release: handBack } : change;
    } catch (error) {
      return signal.aborted ? { results: this.#calls?.takeResults(), release: handBack } : this.#setback(error);
    }
  }

  async #advance(agent: Agent<ToolContext>, turn: TurnState, signal: AbortSignal): Promise<TurnChange> {
    if (!turn.calls) {
      const onUsage = (usage: Usage) => {
        this.#used = addUsage(this.#used, usage);
      };
      return think(this.#dependencies, { ...agent, onUsage }, turn, signal);
    }
    this.#calls ??= new CallRunner(this.#dependencies, signal);
    return { results: await this.#calls.nextResults(agent, turn) };
  }

  #setback(error: unknown): TurnChange {
    const change = setback(error, this.#turn, this.#agent?.definition);
    // What a model function threw points at the user's own code.
    const origin = (error instanceof ModelError && error.cause) || error;
    this.#dependencies.log.warn(
      { turnId: this.hold.turnId, agent: this.#agent?.name, retryInMs: change.release?.delayMs, ...loggable(origin) },
      `${change.failure ? "A turn failed" : "A step will be tried again"}. The reason is in yoke.turns.`,
    );
    return change;
  }

  /** Stores the change or, if the database refuses it, the nearest thing that keeps the turn from sticking. */
  async #store(change: TurnChange): Promise<TurnState | undefined> {
    try {
      return await this.#commit(change);
    } catch (error) {
      const { failure, results } = change;
      this.#dependencies.workerGone.throwIfAborted();
      if (failure) return this.#commit({ failure: { ...failure, notice: null } });
      if (!results?.length) return this.#commit(this.#setback(error));
      if (results.length > 1) {
        for (const result of results.slice(0, -1)) await this.#store({ results: [result] });
        return this.#store({ ...change, results: results.slice(-1) });
      }
      const output = `The call ran, but its result could not be stored: ${messageOf(error).slice(0, 500)}`;
      return this.#commit({ ...change, results: results.map(({ callId }) => ({ callId, output, isError: true })) });
    }
  }

  async #commit(change: TurnChange): Promise<TurnState | undefined> {
    const { commit, workerGone } = this.#dependencies;
    const charged = withSpent(change, this.#used);
    for (let delayMs = 2; ; delayMs = Math.min(2 * delayMs, 250)) {
      const outcome = await retryTransient(() => commit(this.hold, charged), workerGone);
      if (outcome !== "busy") {
        this.#used = noUsage;
        return outcome === "over" ? undefined : outcome;
      }
      workerGone.throwIfAborted();
      await sleep(delayMs);
    }
  }
}

/** Adds the tokens of calls whose answers were thrown away. */
function withSpent(change: TurnChange, used: Usage): TurnChange {
  const counted = change.step?.trace ?? change.swap;
  const inputTokens = used.inputTokens - (counted?.inputTokens ?? 0);
  const outputTokens = used.outputTokens - (counted?.outputTokens ?? 0);
  return inputTokens + outputTokens > 0 ? { ...change, spent: { inputTokens, outputTokens } } : change;
}
