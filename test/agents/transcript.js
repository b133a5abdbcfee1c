import { MemoryBudget } from "../../dist/actors/turn/memory-budget.js";
import { modelCaller } from "../../dist/actors/turn/model-call.js";
import { contextOf } from "../../dist/actors/turn/scope.js";
import { passWith, takeStep } from "../../dist/actors/turn/step/take-step.js";
import { resolveAgent } from "../../dist/agents/definition.js";
import { buildPrompt } from "../../dist/agents/prompt.js";
import { compaction, usage, window } from "../../dist/capabilities/all.js";
import { createModelResolver } from "../../dist/models/index.js";
import { readConfig, schemas } from "../../dist/tasks/configuration.js";
import { converting } from "../files/converting.js";

export const neverAborts = new AbortController().signal;

/** An agent named `helper` that lists every tool given. */
export function makeAgent(definition, tools = {}, env = {}) {
  const config = readConfig({ agents: { helper: { tools: Object.keys(tools), ...definition } }, tools });
  const resolveModel = createModelResolver(env);
  return resolveAgent({ name: "helper", config, schemas, stored: null, extraTools: {}, resolveModel });
}

export const text = (words) => ({ type: "text", text: words, format: "plain" });

/** A monologue in memory, for testing what the processor calls without a database. */
export class Transcript {
  entries = [];
  turn = 1;
  compactions = 0;

  get turnId() {
    return `turn-${this.turn}`;
  }

  add(parts, { meta, trace = {}, ...fields } = {}) {
    const body = { parts: typeof parts === "string" ? [text(parts)] : parts, meta };
    const entry = {
      seq: this.entries.length + 1,
      type: "message",
      byAgent: false,
      turnId: null,
      body,
      trace,
      ...fields,
    };
    this.entries.push(entry);
    return entry;
  }

  post(parts, { author = "Ann", actorId = `id-${author}`, ...trace } = {}) {
    const meta = { sourceActorId: actorId, sourceMessageId: `message-${this.entries.length + 1}` };
    return this.add(parts, { meta, trace: { author, ...trace } });
  }

  step(parts, trace = {}) {
    return this.add(parts, { byAgent: true, turnId: this.turnId, trace });
  }

  result(toolCallId, output, isError = false) {
    return this.add([{ type: "tool_result", toolCallId, output, isError }], { turnId: this.turnId });
  }

  /** A whole turn without tools. */
  exchange(question, answer) {
    this.post(question);
    this.step(answer);
    this.turn++;
  }

  messages(room = 85_000) {
    return buildPrompt({ agentName: "helper", entries: this.entries, turnId: this.turnId, room }).messages;
  }

  /**
   * Runs the step pipeline once, with compaction, and gives the change that it would store. `facts` are what it
   * recorded. `hooks` are further capabilities' hooks, and the rest overrides the turn's state.
   */
  async takeStep(agent, { signal = neverAborts, onText, readBlob, hooks = [], facts = [], ...state } = {}) {
    const entries = [...this.entries];
    const turn = {
      ...{ turnId: this.turnId, lastSeq: entries.length, steps: 0, chores: [], conversation: { id: "forum" } },
      ...state,
    };
    const viewer = (call, next) => next(call.isPublic ? { ...call, request: { ...call.request, onText } } : call);
    const started = [
      { order: 0, middleware: viewer, ...compaction.start({}) },
      { order: window.order, ...window.start({}) },
      { order: usage.order, ...usage.start({ config: { prices: {} } }) },
      { order: 0, loadHistory: (step) => void Object.assign(step, { readBlob: readBlob && converting(readBlob) }) },
      ...hooks,
    ];
    const memory = new MemoryBudget(1e9, 1).lease("acme");
    const [change] = await takeStep(
      { context: contextOf(turn, agent), turn, agent, signal, memory, record: (fact) => facts.push(fact) },
      {
        hooks: started,
        pass: passWith(started),
        histories: { of: async () => entries },
        callModel: modelCaller(started),
      },
    );
    if (change.kind !== "step") return change;
    const { inputTokens = 0, outputTokens = 0 } = change.trace;
    return { kind: "step", parts: change.body?.parts ?? [], calls: change.calls, usage: { inputTokens, outputTokens } };
  }

  /** What `agent_compact` leads to. Null when there is nothing to summarise. */
  async compact(agent, extra) {
    const swap = await this.takeStep(agent, { chores: ["compaction"], onlyChores: true, ...extra });
    return swap.summary === undefined ? null : swap;
  }

  swap({ summary, keepSeqs }, sawSeq = this.entries.length) {
    const kept = this.entries.filter(({ seq }) => keepSeqs.includes(seq) || seq > sawSeq);
    this.entries = [];
    this.compactions++;
    this.add(summary, { trace: { note: "summary" } });
    for (const {
      seq,
      body,
      trace: { inputTokens, outputTokens, ...trace },
      ...fields
    } of kept) {
      if (trace.sawSeq !== undefined) trace.sawSeq = 1 + kept.filter((entry) => entry.seq <= trace.sawSeq).length;
      const parts = body.parts.filter(({ type }) => type !== "reasoning").map(({ providerData, ...part }) => part);
      this.add(parts, { ...fields, meta: body.meta, trace });
    }
  }

  /** Takes and stores one step, compacting first as often as that asks for. */
  async advance(agent, extra) {
    for (;;) {
      const sawSeq = this.entries.length;
      const outcome = await this.takeStep(agent, extra);
      if (outcome.kind === "swap") {
        this.swap(outcome, sawSeq);
        continue;
      }
      if (outcome.parts.length > 0) this.step(outcome.parts, { sawSeq, ...outcome.usage });
      if (outcome.calls.length === 0) this.turn++;
      return outcome;
    }
  }
}
