import { parseConfig } from "../../dist/agents/config.js";
import { resolveAgent } from "../../dist/agents/definition.js";
import { buildPrompt } from "../../dist/agents/prompt.js";
import { takeStep } from "../../dist/agents/step.js";
import { createModelResolver } from "../../dist/models/index.js";

export const neverAborts = new AbortController().signal;

/** An agent named `helper` that lists every tool given. */
export function makeAgent(definition, tools = {}, env = {}) {
  const config = parseConfig({ agents: { helper: { tools: Object.keys(tools), ...definition } }, tools });
  return resolveAgent({ name: "helper", config, stored: null, extraTools: {}, resolveModel: createModelResolver(env) });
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

  request(agent, extra) {
    return { agent, entries: [...this.entries], turnId: this.turnId, signal: neverAborts, ...extra };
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
      const outcome = await takeStep(this.request(agent, extra));
      if (outcome.kind === "compact") {
        this.swap(outcome, sawSeq);
        continue;
      }
      if (outcome.parts.length > 0) this.step(outcome.parts, { sawSeq, ...outcome.usage });
      if (outcome.calls.length === 0) this.turn++;
      return outcome;
    }
  }
}
