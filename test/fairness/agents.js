// The agents and tools that the misbehaviours need, to be spread into a config file and its database.
import { setImmediate as nextTick, setTimeout as sleep } from "node:timers/promises";
import { textOf } from "../../dist/core/body.js";

const say = (text) => ({ parts: [{ type: "text", text }] });
const callMany = (count, name, input = {}) => ({
  parts: Array.from({ length: count }, (_, index) => ({ type: "tool_call", toolCallId: `c${index}`, name, input })),
});

export const toolsSql = `
  create function wait_for_lock(input jsonb, context jsonb) returns jsonb language sql security definer as $$
    select pg_advisory_xact_lock(7), pg_sleep(2); select 'true'::jsonb
  $$;
  create function look_up(input jsonb, context jsonb) returns jsonb language sql security definer
  return '"found"'::jsonb;
  select yoke.tool_define('wait_for_lock', 'Waits', handler => 'wait_for_lock');
  select yoke.tool_define('look_up', 'Answers at once', handler => 'look_up')`;

/** What the agent does, by the first word of the last post. */
const deeds = {
  lock: () => callMany(8, "wait_for_lock"),
  look: () => callMany(1, "look_up"),
  hoard: () => callMany(200, "dump"),
  url: () => callMany(1, "open", { url: "https://acmecustomerfiles.blob.core.windows.net/docs/my file.pdf" }),
  slow: ({ signal }) => sleep(20_000, say("At last"), { signal }),
  async endless({ onText, signal }) {
    for (let text = ""; !signal.aborted; await nextTick()) {
      const piece = `${text.length} `.padEnd(2000, "and so on ");
      text += piece;
      onText?.(piece);
    }
    throw signal.reason;
  },
};

async function model(request) {
  const { messages, purpose, signal } = request;
  if (purpose === "summary") return sleep(20, say("Much was said."), { signal });
  const { role, body } = messages.at(-1);
  if (role === "tool") return say(body.parts[0].isError ? `Failed: ${body.parts[0].output}` : "Done");
  // A real model takes a while, during which its prompt stays in memory.
  return deeds[textOf(body).slice(0, 20).split(" ")[0]]?.(request) ?? sleep(100, say("Noted"), { signal });
}

export const tools = {
  open: {
    description: "Opens a file",
    input: { type: "object", properties: { url: { type: "string", format: "url" } } },
    execute: () => "opened",
  },
  dump: {
    description: "Gives a megabyte",
    input: { type: "object" },
    execute: (_, { idempotencyKey }) => sleep(Math.random() * 200, idempotencyKey.repeat(27_000)),
  },
};

export const agents = { obliging: { model, tools: ["wait_for_lock", "look_up", "open", "dump"], maxAttempts: 2 } };
