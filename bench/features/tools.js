import assert from "node:assert/strict";
import { textOf } from "../../dist/index.js";
import { inParallel, medianMs } from "../lib/measure.js";
import { eventually, toolCalls } from "../lib/scene.js";
import { prose, textBody } from "../lib/stack.js";

const input = { type: "object" };
const tools = {
  typescript: { description: "Echoes", input, execute: (given) => given },
  approved: { description: "Echoes", input, execute: (given) => given, approval: true },
  external: { description: "Echoes", input },
};
const text = prose(1000);

/** Makes the calls that the post asks for, then says how many came back with their input. */
async function model({ messages }) {
  const asked = messages.findLastIndex(({ role }) => role === "user");
  const { name, calls, steps } = JSON.parse(textOf(messages[asked].body));
  const results = messages.slice(asked).flatMap(({ body }) => body.parts.filter(({ type }) => type === "tool_result"));
  if (results.length < calls * steps) return toolCalls(calls, name, { text });
  return textBody(String(results.filter(({ output }) => output.text === text).length));
}

export async function run({ start, compare }) {
  const agent = { model, tools: [...Object.keys(tools), "sql"], maxSteps: 200, contextTokens: 2_000_000 };
  const scene = await start({ config: { agents: { agent }, tools } });
  await scene.query(
    `create function echo(input jsonb, context jsonb) returns jsonb language sql security definer return input`,
  );
  await scene.yoke.tools.define("sql", { description: "Echoes", handler: "echo" });
  const app = scene.tenant.tools;

  const duties = {
    async external(calls) {
      const claimed = await app.claim(["external"], { maxRows: calls });
      await Promise.all(claimed.map((call) => app.complete(call.id, call.input)));
      return claimed.length;
    },
    async approved(calls) {
      const pending = await app.listApprovals({ status: "pending", maxRows: calls });
      await Promise.all(pending.map(({ id }) => app.approve(id, { decidedBy: "bench" })));
      return pending.length;
    },
  };

  async function timeTurn(name, calls, steps) {
    const forums = [];
    while (forums.length < 4) forums.push(await scene.openForum());
    return medianMs(async (index) => {
      const [reply] = await Promise.all([
        scene.turn(forums[index], JSON.stringify({ name, calls, steps })),
        name in duties && eventually(() => duties[name](calls)),
      ]);
      assert.equal(reply, String(calls * steps));
    }, 3);
  }

  for (const name of ["typescript", "sql", "external", "approved"]) {
    await compare(`one step, ${name}`, "calls", [10, 200], (calls) => timeTurn(name, calls, 1));
  }
  await compare("one call a step, typescript", "steps", [10, 100], (steps) => timeTurn("typescript", 1, steps));

  await compare("tool_claim", "calls waiting", [200, 4000], async (size) => {
    const forums = await inParallel(size / 200, () => scene.openForum());
    const request = JSON.stringify({ name: "external", calls: 200, steps: 1 });
    await Promise.all(forums.map((forum) => scene.postThroughClient(forum, request)));
    await scene.settled();
    return medianMs(async () => assert.equal((await app.claim(["external"])).length, 1), 50);
  });
}
