import { readdirSync } from "node:fs";
import { relation, sqlApi, text } from "../support/sql.js";
import { until } from "../support/until.js";
import { call } from "../support/world.js";

/** Lets agents reach a call that waits for approval, so that a tenant has rows in the engine's tables too. */
export async function startAgents(world) {
  await world.db.query("select yoke.tool_define('refund', 'Refunds an order', approver => 'requester')");
  await world.db.query("select yoke.stream_subscribe('audit')");
  await world.db.query(
    "insert into yoke_private.subscriptions (name, kind, include_monologues) values ('hook', 'events', false)",
  );
  const model = async () => ({ parts: [call("refund")], usage: { inputTokens: 1, outputTokens: 1 } });
  await world.db.query(
    "create function pass(context jsonb) returns jsonb language sql security definer return context",
  );
  await world.db.query("select yoke.hook_define('unused', 'prepare', 'pass')");
  const careful = { model: "demo", forward: "held" };
  return world.worker({ agents: { agent: { model, tools: ["refund"] }, careful } });
}

/**
 * Fills a tenant with one of everything. Ada is in one forum. Eve is in another, which Ada has left.
 * `samples` holds a value for each argument name, and `samples[function]` the ones that differ for a function.
 */
export async function populate(world, tenant_id) {
  const api = sqlApi(world.db.pool, tenant_id);
  async function furnish(forum, name) {
    const blob = await api.blob(name);
    const first = await forum.post(text("hello", { clientMsgId: "1" }));
    // Of a type that starts no turn, or it would race the first message's turn and might be left waiting.
    await forum.post(
      { parts: [{ type: "image", blobId: blob.id }] },
      { type: "photo", relations: relation("reply", first) },
    );
    return { blob, first, branch: await forum.branch(first) };
  }

  const ada = await api.forum();
  const agent = await api.addAgent(ada.id);
  const { blob, first, branch } = await furnish(ada, "open");
  const left = await api.forum();
  const eve = await api.join(left.id, "Eve");
  const secret = await furnish(eve, "secret");
  await left.leave();
  const key = await api.one("key_create");
  await api.one("key_mint_token", { key_id: key.id, actor_id: ada.stint.actor_id });
  const event = { kind: "message", id: "1", thread: "thread", at: 1, user: "U1", ...text("hello") };
  const approvalIn = (id) => until(() => world.db.one("select * from yoke.approvals where conversation_id = $1", [id]));
  const approval = await approvalIn(ada.id);
  await api.one("bridge_receive", { bridge: "chat", event: { ...event, agent: "agent" } });
  await api.one("bridge_receive", { bridge: "chat", event: { kind: "deletion", id: "2", at: 2 } });
  const thread = await api.one("bridge_lookup", { bridge: "chat", thread: "thread" });
  await api.one("turn_cancel", { turn_id: (await approvalIn(thread.conversation_id)).turn_id });
  const delivery = await world.db.one("select id from yoke.deliveries where tenant_id = $1 limit 1", [tenant_id]);
  const timer = { conversation_id: ada.id, actor_id: agent.stint.actor_id, prompt: "hello", run_at: "2200-01-01" };
  const schedule = await api.one("agent_schedule", timer);
  const zoe = await api.join((await api.one("conversation_create")).id, "Zoe");
  await api.addAgent(zoe.stint.conversation_id, "careful");
  await zoe.post("hello");
  const reply = await until(() => api.one("reply_list_held"));
  const [successor, sam] = [
    await api.one("agent_create", { name: "next" }),
    await api.one("conversation_create_actor"),
  ];

  const document = { collection: "help", key: "hello", title: "Hello", body: "hello" };
  await api.one("document_put", document);

  const samples = {
    tenant_id,
    conversation_id: ada.id,
    parent_id: ada.id,
    actor_id: agent.stint.actor_id,
    from_actor_id: agent.stint.actor_id,
    to_actor_id: successor.id,
    conversation_add_staff: { actor_id: sam.id },
    viewer_actor_id: ada.stint.actor_id,
    participant_id: ada.stint.id,
    author_participant_id: ada.stint.id,
    message_id: first.id,
    forked_from_message_id: first.id,
    blob_id: blob.id,
    turn_id: approval.turn_id,
    call_id: approval.id,
    reply_id: reply.id,
    hook_define: { agent: "*", kind: "review", handler: "public.pass" },
    hook_drop: { agent: "*", kind: "review" },
    body: text("hello"),
    name: "sample",
    description: "A sample",
    decided_by: "Ada",
    tool_approve: { decided_by: "Ada" },
    tool_deny: { decided_by: "Ada" },
    output: "1",
    names: "{refund}",
    function_name: "conversation_list",
    posts: [],
    reads: [],
    watches: [],
    requests: [],
    limit_set: { name: "posts", value: 100 },
    limit_track_streams: { open_ids: "{}", closed_ids: "{}" },
    turn_list: { conversation_id: ada.id },
    tool_list_calls: { turn_id: approval.turn_id },
    role: "pg_monitor",
    level: "member",
    retention: "1 day",
    mime_type: "a/b",
    size_bytes: 1,
    sha256: "a".repeat(64),
    storage_key: "sample",
    key_id: key.id,
    conversation_update_actor: { actor_id: ada.stint.actor_id },
    metadata: { name: "Ada" },
    key_mint_token: { actor_id: ada.stint.actor_id },
    document_put: document,
    document_delete: { collection: "help", key: "hello" },
    bridge: "chat",
    thread: "thread",
    event,
    delivery_id: delivery.id,
    query: "hello",
    agent_schedule: timer,
    schedule_id: schedule.id,
    stream_pull: { name: "audit" },
    stream_unsubscribe: { name: "audit" },
  };
  return { ada, eve, agent, first, branch, blob, secret: { id: left.id, ...secret }, samples };
}

const rowsFolder = new URL("rows/", import.meta.url);
/** Each file there gives a statement that fills a table from the row `call`, and may name it as `transient`. */
const otherRows = await Promise.all(readdirSync(rowsFolder).map((file) => import(new URL(file, rowsFolder))));
const withCall = `with call as (
  select c.*, j.forum_id from yoke_private.tool_calls c join yoke_private.joins j on j.id = c.join_id where c.id = $1
)`;

/** The tables that an export leaves out. */
export const transientTables = otherRows.flatMap(({ transient }) => transient ?? []);

/** Adds the rows that a running worker would not leave alone, such as a draft and a copy that has failed. */
export async function addWorkInProgress(world, { samples }) {
  for (const { insert } of otherRows) await world.db.query(`${withCall} ${insert}`, [samples.call_id]);
  const row = await world.db.one(
    `insert into yoke_private.outbox (stage, tenant_id, join_id, message_id, error, retry_at)
     select 'ingestion', tenant_id, id, $2, 'failed', 'infinity' from yoke_private.joins where forum_id = $1 returning id`,
    [samples.conversation_id, samples.message_id],
  );
  samples.set_aside_retry = row;
  samples.set_aside_discard = row;
}
