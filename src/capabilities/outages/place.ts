import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { ModelCall } from "../../actors/turn/model-call.js";
import type { ModelRequest } from "../../core/model.js";
import { countTokens } from "../../core/usage.js";
import { askAgainMs, type Way } from "./gates.js";
import { expectedTokens } from "./limits.js";

/**
 * A call's place at its gate. The call may send further requests, as probes and quirks do. They go one after another,
 * so they share its place under `concurrency`, but each must wait for the limits by the minute.
 */
export class Place {
  /** What the gate knows the latest request by. Null for a call that did not have to ask. */
  callId: string | null;
  /** What that request used, if it said. */
  tokens: number | undefined;
  readonly #way: Way;

  constructor(way: Way, callId: string | null) {
    this.#way = way;
    this.callId = callId;
  }

  /** The call, such that each of its requests is counted. */
  counting(call: ModelCall): ModelCall {
    const { limits } = this.#way;
    if (!limits?.requestsPerMinute && !limits?.tokensPerMinute) return call;
    let requests = 0;
    const beforeRequest = async (request: ModelRequest) => {
      if (requests++ > 0) await this.#admit(call, request);
    };
    const onUsage: ModelRequest["onUsage"] = async (usage) => {
      const { inputTokens, outputTokens } = countTokens(usage);
      this.tokens = inputTokens + outputTokens || undefined;
    };
    return { ...call, request: { ...call.request, beforeRequest, onUsage } };
  }

  async #admit({ scope }: ModelCall, request: ModelRequest): Promise<void> {
    const { gates, gateId, limits } = this.#way;
    const { turnId, fence } = scope.turn;
    const { signal } = request;
    const earlier = { earlierId: this.callId, earlierTokens: this.tokens ?? null };
    const tokens = limits?.tokensPerMinute ? expectedTokens(request) : 0;
    const entry = { gateId, callId: randomUUID(), turnId, fence, tokens, ...earlier };
    for (let isIn = false; !isIn; ) {
      const waitMs = await gates.follow(entry);
      isIn = waitMs !== null;
      if (isIn) [this.callId, this.tokens] = [entry.callId, undefined];
      await sleep(waitMs ?? askAgainMs, undefined, { signal }).catch(() => signal.throwIfAborted());
    }
  }
}
