import { setTimeout as sleep } from "node:timers/promises";

// `history` holds the text of every message so far, oldest first. A user text starts with its
// turn number, which exposes an adapter that loads less than the whole conversation.
export async function fakeModel(history, modelMs) {
  const last = history.at(-1);
  const expected = 2 * parseInt(last, 10) - 1;
  if (history.length < expected) throw new Error(`history has ${history.length} messages, expected ${expected}`);
  if (modelMs) await sleep(modelMs);
  return `re: ${last}`;
}
