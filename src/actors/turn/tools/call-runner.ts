import { setTimeout as sleep } from "node:timers/promises";
import { DefinitionError, UnknownHereError } from "../../../agents/definition.js";
import { runTool } from "../../../agents/run-tool.js";
import { toStorable } from "../../../agents/storable.js";
import { type AgentTool, toolDefaults } from "../../../agents/tool.js";
import { messageOf } from "../../../core/errors.js";
import { heapBytes } from "../../../core/heap-bytes.js";
import { loggable } from "../../../core/log.js";
import { Wakeup } from "../../../core/wakeup.js";
import { isTransient } from "../../../db/faults.js";
import { runSqlTool } from "../../../db/tools.js";
import { type CallResult, type RunningCall, readCalls, type TurnState } from "../../../db/turns.js";
import type { TurnDependencies } from "../dependencies.js";
import type { Lease } from "../lease.js";
import { readWithin } from "../read-within.js";
import type { TurnScope } from "../scope.js";
import { CallFiles } from "./call-files.js";
import { callOrigin } from "./call-origin.js";
import { type ToolContext, type ToolEffects, toolContext } from "./tool-context.js";

const approvalCheckMs = 1000;
/** The most that one turn's results may take while they wait to be stored. */
const mostResultBytes = 100_000_000;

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
  async nextResults(scope: TurnScope): Promise<CallResult[]> {
    const { agent, memory } = scope;
    // Those that were handed over last time have been stored.
    memory.holdOrRefuse("results", bytesOf(this.#results));
    const fresh = await this.#freshCalls(scope);
    // A worker with a newer file may have made the call. One that a stored config took away is gone for every worker.
    const unknown = agent.hasStoredTools ? undefined : fresh.find(({ name }) => !this.#toolOf(scope, name));
    if (!unknown) for (const call of fresh) void this.#run(scope, call);
    else if (this.isIdle) throw unknownTool(scope, unknown);
    // Nothing tells a running turn of an approval. It finds out by committing, even with no result.
    const mayBeApproved = agent.suppliedTools.length > 0 || [...agent.tools.values()].some(({ approval }) => approval);
    if (this.#running > 0) await this.#settled.wait(mayBeApproved ? approvalCheckMs : undefined);
    this.#signal.throwIfAborted();
    return this.takeResults();
  }

  takeResults(): CallResult[] {
    this.#settled.clear();
    return this.#results.splice(0);
  }

  #toolOf({ agent }: TurnScope, name: string): AgentTool<ToolContext> | undefined {
    let tool = agent.tools.get(name);
    for (const { findTool } of this.#dependencies.hooks) tool ??= findTool?.(name, agent);
    return tool;
  }

  async #freshCalls(scope: TurnScope): Promise<RunningCall[]> {
    const { calls, turnId, tenantId } = scope.turn;
    const fresh = (calls ?? []).filter(({ id }) => !this.#started.has(id));
    if (!fresh.some(({ unread }) => unread)) return fresh;
    const whole = await readWithin(scope, "inputs", () => readCalls(this.#dependencies.bulkDb(tenantId), turnId));
    scope.signal.throwIfAborted();
    // One that has ended meanwhile, as by a cancellation, is no longer among them.
    const ids = new Set(fresh.map(({ id }) => id));
    return whole.filter(({ id }) => ids.has(id));
  }

  async #run(scope: TurnScope, call: RunningCall): Promise<void> {
    this.#started.add(call.id);
    this.#running++;
    const files = new CallFiles(this.#dependencies, scope, call.id);
    try {
      const tool = this.#toolOf(scope, call.name);
      if (!tool) throw new Error(`The tool ${call.name} is no longer available, so it did not run.`);
      if (call.kind === "sql") await this.#runInDatabase(tool, scope.turn, call);
      else this.#results.push(withinMemory(await this.#runHere(tool, scope, call, files), scope.memory));
    } catch (error) {
      // An aborted call has no result: whoever holds the turn next decides what it means.
      if (!this.#signal.aborted)
        this.#results.push({ callId: call.id, output: toStorable(messageOf(error)), isError: true });
    } finally {
      files.close();
      this.#running--;
      this.#settled.set();
    }
  }

  async #runHere(
    tool: AgentTool<ToolContext>,
    scope: TurnScope,
    { id: callId, name, toolCallId, input, checked }: RunningCall,
    files: CallFiles,
  ): Promise<CallResult> {
    const effects: ToolEffects = {};
    const { client, toolDb, callModel, histories, log } = this.#dependencies;
    const source = { client, toolDb, callModel, scope, callId, effects, files };
    const outcome = await runTool({
      tool,
      tenantId: scope.turn.tenantId,
      input,
      checkedInput: checked?.input,
      origin: callOrigin(histories, scope, toolCallId),
      signal: this.#signal,
      context: (signal) => toolContext(source, signal),
      onError: (error) =>
        log.warn(
          { turnId: scope.turn.turnId, callId, tool: name, ...loggable(error) },
          "A tool failed. The reason is in its result, in the monologue.",
        ),
    });
    return { callId, ...(await files.addTo(outcome, tool.timeoutMs ?? toolDefaults.timeoutMs)), ...effects };
  }

  /**
   * Success stores its own result. A repeat, or an error reported after it, finds the call done and changes nothing.
   */
  async #runInDatabase(tool: AgentTool, turn: TurnState, { id }: RunningCall): Promise<void> {
    const timeoutMs = tool.timeoutMs ?? toolDefaults.timeoutMs;
    const tooLate = AbortSignal.timeout(timeoutMs);
    const db = this.#dependencies.toolDb(turn.tenantId, AbortSignal.any([this.#signal, tooLate]));
    for (;;) {
      try {
        return await runSqlTool(db, id, turn.fence, timeoutMs);
      } catch (error) {
        if (error === tooLate.reason) throw new Error(`The tool did not run: no connection came in ${timeoutMs} ms.`);
        if (!isTransient(error)) throw error;
        await sleep(200, undefined, { signal: this.#signal });
        if (tooLate.aborted) throw error;
      }
    }
  }
}

/** Until they are stored, results are also held as the text of a statement. */
const bytesOf = (results: CallResult[]): number => results.reduce((sum, { output }) => sum + 3 * heapBytes(output), 0);

function withinMemory(result: CallResult, memory: Lease): CallResult {
  const bytes = memory.held("results") + bytesOf([result]);
  if (bytesOf([result]) < 20_000 || (bytes <= mostResultBytes && memory.holdOrRefuse("results", bytes))) return result;
  const output = "The call ran, but the worker had no room for its result beside the others. Ask for less at a time.";
  return { ...result, output, isError: true };
}

function unknownTool({ agent }: TurnScope, { name }: RunningCall): DefinitionError {
  const subject = `Agent ${JSON.stringify(agent.name)}`;
  const cause = `${subject} has called the tool "${name}", which the config file does not give it`;
  return new DefinitionError(new UnknownHereError(cause), agent.definition);
}
