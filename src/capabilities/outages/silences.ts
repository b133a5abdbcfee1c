import type { ModelCall, ModelCaller } from "../../actors/turn/model-call.js";
import type { ModelResponse } from "../../core/model.js";
import type { Gates } from "./gates.js";
import { silence } from "./reasons.js";

const shortestSilenceMs = 10_000;
/** Whoever expects a slow model has given it a longer timeout. */
const shareOfTimeout = 1 / 30;

/** One model's calls in this worker. */
interface Calls {
  count: number;
  /** Those of them that count against the worker's concurrency. */
  inSlots: number;
  /** When the model last sent anything, for any of them. */
  heardAt: number;
  /** Set while its gate has been told that it is silent. */
  report?: Promise<void>;
}

/**
 * Keeps a provider that hangs from filling a worker. A slow one looks the same, so no call is ended. The model counts
 * as down until it is heard, which keeps further turns in the queue, and its silent calls give up their slots.
 */
export class Silences {
  readonly #gates: Gates;
  /** Fewer calls than this leave enough room for other models. */
  readonly #tooMany: number;
  readonly #byGate = new Map<string, Calls>();

  constructor(gates: Gates, concurrency: number) {
    this.#gates = gates;
    this.#tooMany = Math.max(3, concurrency / 2);
  }

  async watch(gateId: string, call: ModelCall, next: ModelCaller): Promise<ModelResponse> {
    const calls = this.#byGate.get(gateId) ?? { count: 0, inSlots: 0, heardAt: 0 };
    this.#byGate.set(gateId, calls);
    const tell = (outcome: string) =>
      this.#gates.leave({ gateId, model: call.model.name, callId: null, outcome, cause: silence }, performance.now());

    const silentMs = Math.max(shortestSilenceMs, call.scope.agent.definition.modelTimeoutMs * shareOfTimeout);
    let takeSlotBack: (() => void) | undefined;
    const timer = setInterval(() => {
      if (performance.now() - calls.heardAt < silentMs || (!calls.report && calls.inSlots < this.#tooMany)) return;
      // First, since the statements of a gate keep their order: a turn that gets the slot finds the gate shut.
      calls.report ??= tell("silent");
      takeSlotBack = call.scope.lendSlot();
      calls.inSlots--;
      clearInterval(timer);
    }, silentMs).unref();

    const onOutput = () => {
      calls.heardAt = performance.now();
      void calls.report?.then(() => tell("answered"));
      calls.report = undefined;
    };
    calls.count++;
    calls.inSlots++;
    try {
      return await next({ ...call, request: { ...call.request, onOutput } });
    } finally {
      clearInterval(timer);
      if (takeSlotBack) takeSlotBack();
      else calls.inSlots--;
      if (--calls.count === 0) this.#byGate.delete(gateId);
    }
  }
}
