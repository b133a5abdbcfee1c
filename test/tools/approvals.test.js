import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { z } from "zod";
import { createFolder, spawnYoke } from "../support/cli.js";
import { createDatabase } from "../support/database.js";
import { call } from "../support/messages.js";
import { calling, createScenario, resultsIn } from "../support/scenario.js";
import { plan } from "./one-call.js";

/** A call that waits for approval. `approve(schema)` decides it, after a deploy if a schema is given. */
async function waitingCall(t, input, given) {
  const ran = [];
  const refund = { description: "", input, approval: true, execute: (value) => ran.push(value) };
  const { world, db, config, worker, forum } = await createScenario(t, calling(call("refund", given)), {
    tools: { refund },
  });
  await forum.say("Refund me");
  await forum.turnWith("waiting");
  const [{ id, input: shown }] = await forum.tenant.tools.listApprovals();
  async function approve(deployed) {
    if (deployed) {
      await worker.stop();
      await world.worker({ ...config, tools: { refund: { ...refund, input: deployed } } });
    }
    await forum.tenant.tools.approve(id, { decidedBy: "test" });
    await forum.turnWith("done");
    return resultsIn(await forum.monologue())[0];
  }
  return { db, forum, shown, ran, approve };
}

const withDefault = (amount) => z.object({ amount: z.number().default(amount) });

t.test("the approver sees defaults, coercions and transforms, and no stripped key", async (t) => {
  const input = withDefault(9999).extend({
    count: z.coerce.number(),
    cents: z.number().transform((euros) => euros * 100),
    key: z.string().default(randomUUID),
    at: z.date().default(() => new Date()),
  });
  const { shown, ran, approve } = await waitingCall(t, input, { count: "2", cents: 5, note: "only 1 euro" });
  t.strictSame(shown, { amount: 9999, count: 2, cents: 500, key: shown.key, at: shown.at });
  await approve();
  t.strictSame(ran, [{ ...shown, at: new Date(shown.at) }]);
});

t.test("a default that a deploy changes keeps the value that was shown", async (t) => {
  const { ran, approve } = await waitingCall(t, withDefault(5), {});
  await approve(withDefault(9999));
  t.strictSame(ran, [{ amount: 5 }]);
});

t.test("a call that a deploy would change in another way does not run", async (t) => {
  const before = z.object({ amount: z.number() });
  const deploys = [
    z.object({ amount: z.number().transform((n) => n * 100) }),
    before.extend({ tip: z.int().default(9) }),
  ];
  for (const deployed of deploys) {
    const { ran, approve } = await waitingCall(t, before, { amount: 5 });
    t.match(await approve(deployed), { isError: true, output: /no longer be the one that was approved/ });
    t.strictSame(ran, []);
  }
});

t.test("erasing the step erases the input that was shown", async (t) => {
  const { db, forum, shown } = await waitingCall(t, withDefault(9999), {});
  t.strictSame(shown, { amount: 9999 });
  const [{ message_id }] = await db.query("select message_id from yoke.tool_calls");
  await forum.conversations.eraseMessage(message_id);
  t.same(await db.query("select input from yoke.approvals"), [{ input: null }]);
});

t.test("what JSON cannot hold is not shown as null, and what cannot be stored does not run", async (t) => {
  const tool = { input: z.object({ n: z.string().transform(Number) }), approval: true, execute() {} };
  t.match(await plan(tool, [{ n: "1e999" }]), [{ part: { checkedInput: { n: "Infinity" } } }]);
  const growing = { ...tool, input: z.object({ n: z.int().transform((n) => "x".repeat(n)) }) };
  t.match(await plan(growing, [{ n: 600_000 }, { n: 600_000 }]), [{ approval: true }, { error: /too large/ }]);
});

t.test("yoke dev shows the whole input before it asks, with invisible characters spelled out", async (t) => {
  const [db, cwd] = [await createDatabase(t), createFolder(t)];
  const properties = { note: { default: `${"x".repeat(300)}\u3164\u{e0041}` }, theAmount: { default: 9999 } };
  writeFileSync(
    join(cwd, "yoke.config.mjs"),
    `export default {
      agents: { helper: { model: "demo", tools: ["refund"] } },
      tools: { refund: { description: "", approval: true, input: ${JSON.stringify({ properties })}, execute: () => "paid" } },
    };`,
  );
  const dev = spawnYoke(t, ["dev"], { cwd, env: { DATABASE_URL: db.url } });
  dev.child.stdin.end("A refund, please\n/approve\n");
  const { stdout, stderr } = await dev.exited;
  t.match(stderr, 'x\\u{3164}\\u{e0041}","theAmount":9999}\nrefund needs approval');
  t.match(stdout, "paid");
});
