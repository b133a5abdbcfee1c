import { setTimeout as sleep } from "node:timers/promises";
import type { Agent } from "../../agents/definition.js";
import { runTool } from "../../agents/run-tool.js";
import { toStorable } from "../../agents/storable.js";
import { type AgentTool, toolDefaults } from "../../agents/tool.js";
import { messageOf } from "../../core/errors.js";
import { loggable } from "../../core/log.js";
import { Wakeup } from "../../core/wakeup.js";
import { isTransient } from "../../db/faults.js";
import { runSqlTool } from "../../db/tools.js";
import type { CallResult, RunningCall, TurnState } from "../../db/turns.js";
import type { TurnDependencies } from "./dependencies.js";
import { type ToolContext, type ToolEffects, toolContext } from "./tool-context.js";

const approvalCheckMs = 1000;

/** Runs a turn's tool calls side by side, each once, and hands over their results as they come. */
export class CallRunner {
  readonly #dependencies: TurnDependencies;
  readonly #signal: AbortSignal;
  readonly #started = new Set<string>();
  readonly #settled = new Wakeup();
  #results: CallResult[] = [];
  #running = 0;

  constructor(dependencies: TurnDependencies, signal: AbortSignal) {
    this.#dependencies = dependencies;
    this.#signal = signal;
  }

  get isIdle(): boolean {
    return this.#running === 0 && this.#results.length === 0;
  }

  /** Starts the calls that are new, and waits until at least one has finished, or it is time to look for approvals. */
  async nextResults(agent: Agent<ToolContext>, turn: TurnState): Promise<CallResult[]> {
    for (const call of turn.calls ?? []) {
      if (!this.#started.has(call.id)) void this.#run(agent, turn, call);
    }
    // Nothing tells a running turn of an approval. It finds out by committing, even with no result.
    const mayBeApproved = [...agent.tools.values()].some(({ approval }) => approval);
    if (this.#running > 0) await this.#settled.wait(mayBeApproved ? approvalCheckMs : undefined);
    this.#signal.throwIfAborted();
    return this.takeResults();
  }

  takeResults(): CallResult[] {
    this.#settled.clear();
    return this.#results.splice(0);
  }

  async #run(agent: Agent<ToolContext>, turn: TurnState, call: RunningCall): Promise<void> {
    this.#started.add(call.id);
    this.#running++;
    try {
      const tool = agent.tools.get(call.name);
      if (!tool) throw new Error(`The tool ${call.name} is no longer available, so it did not run.`);
      if (call.kind === "sql") await this.#runInDatabase(tool, turn, call);
      else this.#results.push(await this.#runHere(tool, agent, turn, call));
    } catch (error) {
      // An aborted call has no result: whoever holds the turn next decides what it means.
      if (!this.#signal.aborted)
        this.#results.push({ callId: call.id, output: toStorable(messageOf(error)), isError: true });
    } finally {
      this.#running--;
      this.#settled.set();
    }
  }

  async #runHere(
    tool: AgentTool<ToolContext>,
    agent: Agent<ToolContext>,
    turn: TurnState,
    { id: callId, name, input }: RunningCall,
  ): Promise<CallResult> {
    const effects: ToolEffects = {};
    const source = { client: this.#dependencies.client, agent, turn, callId, effects };
    const outcome = await runTool({
      tool,
      input,
      signal: this.#signal,
      context: (signal) => toolContext(source, signal),
      onError: (error) =>
        this.#dependencies.log.warn(
          { turnId: turn.turnId, callId, tool: name, ...loggable(error) },
          "A tool failed. The reason is in its result, in the monologue.",
        ),
    });
    return { callId, ...outcome, endsTurn: effects.endsTurn, quotes: effects.quotes, ...effects.usage };
  }

  /** Success stores its own result. A repeat, or an error reported after it, finds the call done and changes nothing. */
  async #runInDatabase(tool: AgentTool, turn: TurnState, { id }: RunningCall): Promise<void> {
    const timeoutMs = tool.timeoutMs ?? toolDefaults.timeoutMs;
    const giveUpAt = Date.now() + timeoutMs;
    for (;;) {
      try {
        return await runSqlTool(this.#dependencies.toolPool, id, turn.fence, timeoutMs);
      } catch (error) {
        if (!isTransient(error) || Date.now() > giveUpAt) throw error;
        await sleep(200, undefined, { signal: this.#signal });
      }
    }
  }
}
