import { Webhook } from "standardwebhooks";
import t from "tap";
import { slackBridge, webhookBridge } from "../../dist/index.js";
import { until } from "../support/until.js";
import { newSecret, startWebhookReceiver } from "../support/webhook-receiver.js";
import { createWorld, echo } from "../support/world.js";

const policy = { firstDelayMs: 10 };

t.test("an endpoint gets its tenant's forum events in order, signed with every secret", async (t) => {
  const world = await createWorld(t);
  const [receiver, elsewhere] = [await startWebhookReceiver(t), await startWebhookReceiver(t)];
  const secrets = [`${newSecret()}\n`, ...receiver.options.secrets];
  const faults = [{ status: 307, headers: { location: elsewhere.url } }, "drop"];
  receiver.fault = () => faults.shift();
  const crm = webhookBridge({ url: receiver.url, secrets, tenantId: "acme", policy });
  await world.worker({ agents: { agent: { model: echo } }, bridges: { crm } });
  await (await world.forum({ tenantId: "other" })).ask("not for this endpoint");
  const forum = await world.forum();
  const posted = await forum.say("héllo 😀");
  await world.settled();

  const where = { tenantId: "acme", conversationId: forum.id };
  t.equal(receiver.received.length, 5);
  t.match(receiver.received, [
    { type: "agent.forum.joined", data: where },
    { type: "agent.forum.joined" },
    {
      type: "conversation.message.posted",
      timestamp: /^\d{4}-.*Z$/,
      data: {
        ...where,
        messageId: posted.id,
        message: { parts: [{ text: "héllo 😀" }], author: { key: "Ada", isAgent: false } },
      },
    },
    { data: { message: { parts: [{ text: "re: héllo 😀" }], author: { isAgent: true } } } },
    { type: "agent.turn.completed" },
  ]);
  const ids = receiver.requests.map(({ headers }) => headers["webhook-id"]);
  t.same([new Set(ids.slice(0, 3)).size, new Set(ids).size], [1, 4], "an id stays the same across retries");
  for (const { body, headers } of receiver.requests) t.ok(new Webhook(secrets[0].trim()).verify(body, headers));
  t.same(elsewhere.requests, [], "the redirect was not followed");

  const until2099 = new Date("2099-01-01").toUTCString();
  receiver.fault = () => ({ status: 503, headers: { "retry-after": until2099 } });
  await forum.say("again");
  const { hours } = await until(() =>
    world.db.one(
      "select round(extract(epoch from retry_at - now()) / 3600)::int as hours from yoke.deliveries where retry_at > now()",
    ),
  );
  t.equal(hours, 24, "a Retry-After date is read, and held to a day");
});

t.test("bad settings are named without being repeated", async (t) => {
  const url = "http://127.0.0.1/hook";
  const secrets = [newSecret()];
  const workspaces = { T1: { tenantId: "acme", agent: "agent", botToken: "xoxb-1" } };
  const cases = [
    [webhookBridge, { url, secrets: ["hunter2"] }, /secrets\[0\]: must be whsec_/],
    [webhookBridge, { url, secrets: ["whsec_hunter22"] }, /24 to 64 bytes/],
    [webhookBridge, { url, secrets: [undefined] }, /secrets\[0\]: must be whsec_/],
    [webhookBridge, { url: "hunter2", secrets }, /url: must be an http/],
    [webhookBridge, { url: "http://me:hunter2@127.0.0.1", secrets }, /url: must not hold/],
    [webhookBridge, { url, secrets, tenant: "acme" }, /unknown key tenant/],
    [webhookBridge, { url, secrets, tenantId: undefined }, /tenantId: is undefined/],
    [webhookBridge, { url, secrets, tenantId: "acme", conversationId: undefined }, /conversationId: is undefined/],
    [slackBridge, { workspaces }, /signingSecret .* appToken/],
    [slackBridge, { workspaces, appToken: "hunter2" }, /appToken: must be a token/],
  ];
  for (const [create, options, message] of cases) {
    t.notMatch(t.throws(() => create(options), { name: "SetupError", message }).message, "hunter2");
  }

  const world = await createWorld(t);
  await world.yoke.stream.subscribe("taken");
  const start = (bridges) => world.worker({ bridges });
  await t.rejects(start({ crm: { url, secrets } }), { message: /bridges\.crm\.send: must be a function/ });
  await t.rejects(start({ crm: webhookBridge({ url, secrets, tenantId: "acme", types: ["posted"] }) }), {
    message: /bridges\.crm: types/,
  });
  await t.rejects(start({ taken: webhookBridge({ url, secrets, allTenants: true }) }), {
    name: "SetupError",
    message: /share the name/,
  });
});

t.test("a webhook names its tenant, or says that it wants them all", async (t) => {
  const receiver = await startWebhookReceiver(t);
  const refused = (options, message) =>
    t.throws(() => webhookBridge({ ...receiver.options, ...options }), { name: "SetupError", message });
  refused({}, /name the tenant whose events it gets, or say allTenants: true/);
  refused({ allTenants: false }, /name the tenant/);
  refused({ allTenants: true, tenantId: "acme" }, /not both/);
  refused({ allTenants: true, tenantId: undefined }, /not both/);

  const world = await createWorld(t);
  const crm = webhookBridge({ ...receiver.options, allTenants: true, types: ["conversation.message.posted"] });
  await world.worker({ bridges: { crm } });
  for (const tenantId of ["acme", "rival"]) await (await world.forum({ tenantId, agents: [] })).say("hi");
  await until(() => receiver.received.length === 2);
  t.same(receiver.received.map(({ data }) => data.tenantId).sort(), ["acme", "rival"]);
});

t.test("a worker starts, and says so, when a bridge's one conversation has been deleted", async (t) => {
  const world = await createWorld(t);
  const forum = await world.forum({ agents: [] });
  await forum.conversations.delete(forum.id);
  const filter = { tenantId: "acme", conversationId: forum.id };
  await world.worker({
    bridges: { crm: webhookBridge({ url: "http://127.0.0.1:1", secrets: [newSecret()], ...filter }) },
  });
  t.match(world.logs[0], { level: "warn", bridge: "crm", message: /not found/ });
});

t.test("a tenant's id that is used again after its deletion still has its endpoint", async (t) => {
  const world = await createWorld(t);
  const receiver = await startWebhookReceiver(t);
  await world.worker({ bridges: { crm: webhookBridge({ ...receiver.options, tenantId: "acme" }) } });
  await world.forum({ agents: [] });
  await world.db.query("select yoke.tenant_delete('acme')");
  const posted = await (await world.forum({ agents: [] })).say("back again");
  await until(() => receiver.received.length > 0);
  t.match(receiver.received, [{ data: { messageId: posted.id } }]);
});

t.test("a long queue is not walked for each delivery, though its table was analysed empty", async (t) => {
  const world = await createWorld(t);
  const { id } = await world.forum({ agents: [] });
  const db = await world.db.connect();
  await db.query(`analyze; begin;
    insert into yoke_private.workers values (gen_random_uuid(), 'pool', 'host', 1, 1, false, false);
    select yoke_private.subscribe('crm', 'events', null, null, null, false);
    prepare claim as select more from yoke_private.deliveries_claim((select id from yoke_private.workers), '{"crm": 32}',
      array(select id from yoke_private.deliveries where status = 'sending'));
    execute claim;
    select yoke_private.emit('acme', '${id}', 'agent.turn.completed', '{}') from generate_series(1, 500)`);
  await db.query("set enable_seqscan = off; set jit = off");
  while ((await db.query("execute claim")).rows[0].more);
  const { rows } =
    await db.query(`select yoke_private.is_due_delivery(null) as due, idx_tup_fetch + seq_tup_read as reads
    from pg_stat_xact_user_tables where relname = 'deliveries'`);
  t.equal(rows[0].due, false, "those behind the first are not polled for");
  t.ok(Number(rows[0].reads) < 500 ** 2 / 10, `${rows[0].reads} rows were read`);
});
