import { heapBytes } from "../../core/heap-bytes.js";
import { retryTransient } from "../../db/faults.js";
import type { TurnScope } from "./scope.js";

/** Reads a value of unknown size into a turn's memory. If there is no room, it is read again once there is. */
export async function readWithin<Value>(
  { memory, signal }: Pick<TurnScope, "memory" | "signal">,
  purpose: string,
  read: () => Promise<Value>,
): Promise<Value> {
  /** Gives the room that it needs instead, so that a turn which waits holds nothing. */
  async function attempt(): Promise<{ value: Value } | number> {
    const value = await retryTransient(read, signal);
    const bytes = heapBytes(value);
    return memory.holdIfFree(purpose, bytes) ? { value } : bytes;
  }

  for (;;) {
    const outcome = await attempt();
    if (typeof outcome !== "number") return outcome.value;
    await memory.hold(purpose, outcome, signal);
  }
}
