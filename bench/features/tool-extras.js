import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { textOf } from "../../dist/index.js";
import { startFolder } from "../../test/blobs/stores.js";
import { inParallel, medianMs } from "../lib/measure.js";
import { toolCalls } from "../lib/scene.js";
import { prose, textBody } from "../lib/stack.js";

const file = { body: randomBytes(10_000), mimeType: "application/octet-stream" };
const tool = { description: "A tool", input: { type: "object" } };
const tools = {
  attach: { ...tool, execute: (_, { attach }) => attach(file, { to: "forum" }) },
  show: { ...tool, execute: (_, { attach }) => attach({ body: prose(10_000), mimeType: "text/plain" }) },
  labelled: { ...tool, label: "Looking up your order" },
  asking: { ...tool, approver: "requester", execute: () => "done" },
};

/** Makes the calls that the post asks for. */
async function model({ messages }) {
  if (messages.at(-1).role === "tool") return textBody("done");
  const { name, calls } = JSON.parse(textOf(messages.at(-1).body));
  return toolCalls(calls, name, {});
}

export async function run({ start, compare, teardown }) {
  const agent = { model, tools: [...Object.keys(tools), "own"] };
  const scene = await start({ config: { agents: { agent }, tools }, env: startFolder({ teardown }).env });
  await scene.query(
    "create function one(input jsonb, context jsonb) returns int language sql security definer return 1",
  );
  const defineFor = (tenantId) => scene.yoke.tools.define("own", { description: "Own", handler: "one", tenantId });
  await defineFor("bench");

  async function request(name, calls, forum) {
    await scene.postThroughClient(forum, JSON.stringify({ name, calls }));
    await scene.settled();
    return forum;
  }
  async function timeTurn(name, calls, check) {
    const forums = await inParallel(4, () => scene.openForum());
    return medianMs(async (index) => check(await request(name, calls, forums[index])), 3);
  }

  await compare("one step, each call attaching 10 KB for the forum", "calls", [5, 100], (calls) =>
    timeTurn("attach", calls, async ({ id }) =>
      assert.equal(await scene.count("yoke.messages where conversation_id = $1", id), calls + 2),
    ),
  );

  await compare("one step, each call attaching 10 KB of text for the model", "calls", [5, 100], (calls) =>
    timeTurn("show", calls, async ({ id }) =>
      assert.equal(await scene.count("yoke.tool_calls where conversation_id = $1 and not is_error", id), calls),
    ),
  );

  await compare("a turn with a tenant's own tool, just defined", "other tenants' tools", [100, 2000], async (size) => {
    await scene.query(
      "select yoke.tool_define('own', 'Own', tenant_id => n::text) from generate_series(1, $1) n",
      size,
    );
    return timeTurn("own", 1, async ({ id }) => {
      assert.equal(await scene.count("yoke.tool_calls where conversation_id = $1 and not is_error", id), 1);
      await defineFor("bench");
    });
  });

  await compare("tool_list_labels", "calls running", [10, 200], async (calls) => {
    const { id } = await request("labelled", calls, await scene.openForum());
    return medianMs(async () => assert.equal((await scene.tenant.tools.listLabels(id)).length, 1), 50);
  });

  await compare("a requester lists and approves one call", "others' approvals", [200, 4000], async (size) => {
    await inParallel(size / 200, async () => request("asking", 200, await scene.openForum()));
    const { actorId } = await request("asking", 30, await scene.openForum());
    const member = scene.yoke.tenant("bench", { asActorId: actorId }).tools;
    return medianMs(async () => {
      const [{ id }] = await member.listApprovals({ status: "pending", maxRows: 1 });
      assert.equal((await member.approve(id)).decidedBy, actorId);
    }, 20);
  });
}
