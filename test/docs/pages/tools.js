import { afterTools, lastOf } from "../../support/scenario.js";
import { until } from "../../support/until.js";
import { call, text } from "../../support/world.js";

/** Calls the tool that the post names, then repeats its result. */
const model = async (request) =>
  afterTools(request) ? text(lastOf(request)) : { parts: [call(lastOf(request), { orderId: "42" })] };

export default async function (t, { world, sql, psql, set, code, startWorker, forum: openForum }) {
  await sql("create function refund_order");
  t.equal(await sql("tool_claim("), "", "there is no call to claim yet");
  const worker = await world.worker({ agents: { support: { model, tools: ["refund_order", "send_parcel"] } } });
  const forum = await openForum();

  /** Has the agent call a tool, and names the call for psql once the turn waits for it. */
  async function request(name) {
    await forum.say(name);
    await world.settled();
    const [{ id }] = await forum.tenant.tools.listCalls({ conversationId: forum.id });
    await set({ call: id });
    return id;
  }

  const parcel = await request("send_parcel");
  t.match(await sql("tool_claim("), `${parcel}|acme|`);
  await psql("create table parcels (call_id uuid)");
  await sql("tool_complete(");
  await world.settled();
  t.match((await forum.texts()).at(-1), "1Z999");

  const refund = await request("refund_order");
  t.match(await sql("tool_approve("), new RegExp(`^${refund}\\|refund_order.*^approved`, "ms"));
  await world.settled();
  t.match((await forum.texts()).at(-1), "refunded");
  t.same(await world.db.query("select tenant_id, order_id from refunds"), [{ tenant_id: "acme", order_id: "42" }]);

  t.match(await sql("'check_stock'"), "check_stock|acme");
  t.same(await world.db.query("select from yoke.tools where name = 'check_stock'"), []);

  await worker.stop();
  startWorker(`import { defineConfig, defineTool } from "yoke-pg";
    ${code("const sendReport")}
    export default defineConfig({
      tools: { sendReport },
      agents: { support: { tools: ["sendReport"], model: async ({ messages }) => ({
        parts: messages.at(-1)?.role === "tool" ? [{ type: "text", text: "Sent" }]
          : [{ type: "tool_call", toolCallId: "1", name: "sendReport", input: {} }],
      }) } },
    });`);
  await forum.say("The report, please");
  await until(async () => (await forum.texts()).at(-1) === "Sent", { timeoutMs: 90_000 });
  t.match((await forum.messages()).at(-2).body.parts, [{ type: "file", caption: "Your report" }]);
}
