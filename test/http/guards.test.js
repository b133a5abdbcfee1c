import { Ajv2020 } from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import t from "tap";
import { addWorkInProgress, populate, startAgents } from "../sql/access-fixture.js";
import { createFolder } from "../support/cli.js";
import { advanceClock } from "../support/clock.js";
import { createRole } from "../support/database.js";
import { serve } from "../support/server.js";
import { createWorld } from "../support/world.js";

/** Why a public function has no route. */
const withoutRoute = {
  "changes the whole installation": [
    ...["access_grant", "access_revoke", "stream_set_retention", "tool_define", "tool_drop"],
    "blob_announce_storage",
    ...["hook_define", "hook_drop"],
  ],
  "names a subscription, and those names are shared by all tenants": [
    "stream_pull",
    "stream_subscribe",
    "stream_unsubscribe",
  ],
  "is a batch across tenants, which the client and the server use themselves": [
    "access_confine",
    ...["conversation_poll_activity", "conversation_poll_messages", "conversation_post_messages", "key_authenticate"],
    ...["limit_admit", "limit_track_streams"],
  ],
  "would let a leaked key make another that outlives its revocation": ["key_create", "key_list", "key_revoke"],
  "works only inside the function of a SQL tool": ["tool_attach"],
  "is the operator's say over a tenant": ["limit_list", "limit_set"],
  "would let a tenant aim the operator's bridge at any thread": ["bridge_receive"],
  "has a superset with a route: conversation_transcript or conversation_roster": [
    ...["conversation_list_messages", "conversation_list_participants"],
  ],
};

/** Open to any actor of the tenant, since they name nothing of anyone else's. */
const ownAffairs = [
  "getCaller",
  "listApprovals",
  "listConversations",
  "searchMessages",
  "recallMessages",
  "uploadBlob",
];

t.setTimeout(120_000);
const role = await createRole(t);
const world = await createWorld(t);
await world.db.query("select yoke.access_grant($1, 'app')", [role.name]);
const worker = await startAgents(world);
const acme = await populate(world, "acme");
await populate(world, "rival");
await worker.stop();
await addWorkInProgress(world, acme);
await world.db.query("update yoke_private.outbox set retry_at = now() where retry_at is not null");

const env = { YOKE_STORAGE_DIR: createFolder(t) };
// As the owner, row-level security does not apply. As `app`, only the public functions do.
const server = await serve(t, world, { env });
const appServer = await serve(t, world, { env, databaseUrl: role.urlFor(world.db) });
const rival = await serve(t, world, { env, tenantId: "rival" });
const member = await server.asActor(acme.ada.stint.actor_id);
const expired = await server.asActor(acme.ada.stint.actor_id, { lifetimeMs: 1000 });
await advanceClock(world.db, "1 second");
const outsider = await server.asActor(acme.eve.stint.actor_id);
const uploaded = await (await member.fetch("/blobs", { method: "POST", body: "hello" })).json();

const document = await (await fetch(`${server.url}/openapi.json`)).json();
const operations = Object.entries(document.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({
    ...{ path, method, ...operation },
    takesTokens: operation.security.some(({ token }) => token),
  })),
);

const samples = {
  ...acme.samples,
  ...{ blob_id: uploaded.id, id: acme.samples.set_aside_retry.id },
  ...{ names: ["refund"], prompt: "Report", query: "hello", confirm: "acme" },
};
/** What a request needs beyond a sample for each required name. */
const extras = {
  addStaff: { actorId: acme.samples.conversation_add_staff.actor_id },
  chat: { id: acme.ada.id, messages: [{ id: "m1", role: "user", parts: [{ type: "text", text: "hi" }] }] },
  createSchedule: { cron: "0 9 * * *" },
  deleteDocument: acme.samples.document_delete,
  putDocument: acme.samples.document_put,
  listToolCalls: { conversationId: acme.ada.id },
  listTurns: { conversationId: acme.ada.id },
  mintToken: { actor_id: acme.ada.stint.actor_id },
  updateActor: { actor_id: acme.ada.stint.actor_id },
};

/** Sends a well-formed request about Ada's forum, built from the document. */
async function send(operation, { secret }, { url = server.url, tenantId = "acme", inQuery = false } = {}) {
  const { path, method, operationId, parameters, requestBody } = operation;
  const extra = { tenant_id: tenantId, confirm: tenantId, ...extras[operationId] };
  const sample = (name) => extra[name] ?? samples[name.replace(/[A-Z]/g, "_$&").toLowerCase()];
  const filled = (names, required) =>
    names.filter((name) => required.includes(name) || name in extra).map((name) => [name, sample(name)]);

  const queried = parameters.filter((parameter) => parameter.in === "query");
  const query = new URLSearchParams(
    filled(
      queried.map(({ name }) => name),
      queried.flatMap(({ name, required }) => (required ? name : [])),
    ),
  );
  if (inQuery) query.set("access_token", secret);
  const schema = requestBody?.content["application/json"]?.schema;
  const response = await fetch(`${url}${path.replace(/\{(\w+)\}/g, (_, name) => sample(name))}?${query}`, {
    method: method.toUpperCase(),
    headers: secret && !inQuery ? { authorization: `Bearer ${secret}` } : {},
    body: schema
      ? JSON.stringify(Object.fromEntries(filled(Object.keys(schema.properties), schema.required ?? [])))
      : requestBody && "bytes",
  });
  const isJson = response.headers.get("content-type")?.startsWith("application/json");
  return { status: response.status, body: await (isJson ? response.json() : response.body?.cancel()) };
}

async function contents(tenantId) {
  const tables = await world.db.query(
    `select attrelid::regclass as name from pg_attribute join pg_class c on c.oid = attrelid
     where attname = 'tenant_id' and relkind = 'r' and relnamespace::regnamespace::text like 'yoke%'
       -- A refused request still counts against its own actor.
       and relname not in ('limit_rates', 'limit_streams')`,
  );
  const rows = tables.map(({ name }) => `select t::text from ${name} t where tenant_id = $1`);
  return world.db.query(`${rows.join(" union all ")} order by 1`, [tenantId]);
}

const levels = Object.fromEntries(
  (
    await world.db.query(
      "select substr(name, 6) as name, level from yoke_private.access_objects where name like 'yoke.%' and privilege = 'execute'",
    )
  ).map(Object.values),
);

t.test("every public function has a route or a reason, and tokens reach only a member's", async (t) => {
  const offered = (some) => [...new Set(some.flatMap((operation) => operation["x-sql-functions"] ?? []))];
  t.same([...offered(operations), ...Object.values(withoutRoute).flat()].sort(), Object.keys(levels).sort());
  t.same(
    offered(operations.filter(({ takesTokens }) => takesTokens)).filter((name) => levels[name] !== "member"),
    [],
  );
  t.equal(new Set(operations.map(({ operationId }) => operationId)).size, operations.length);
});

t.test("every route refuses strangers, and changes nothing for them", async (t) => {
  const before = await contents("acme");
  for (const operation of operations) {
    const { operationId, takesTokens, security } = operation;
    const status = async (...request) => (await send(operation, ...request)).status;
    const got = {
      noCredential: await status({}),
      unknownKey: await status({ secret: `${server.key}0` }),
      expiredToken: await status(expired),
      keyInQuery: await status(server.api, { inQuery: true }),
      otherTenantsKey: await status(rival.api),
    };
    const expected = { noCredential: 401, unknownKey: 401, expiredToken: 401, keyInQuery: 401, otherTenantsKey: 403 };
    if (!ownAffairs.includes(operationId)) {
      got.nonMember = await status(outsider);
      expected.nonMember = takesTokens && got.nonMember === 404 ? 404 : 403;
    }
    if (!takesTokens) [got.member, expected.member] = [await status(member), 403];
    if (!security.some(({ tokenInQuery }) => tokenInQuery)) {
      [got.tokenInQuery, expected.tokenInQuery] = [await status(member, { inQuery: true }), 401];
    }
    t.same(got, expected, operationId);
  }
  t.same(await contents("acme"), before);
});

t.test("what is open to any actor shows a non-member nothing of the forum", async (t) => {
  for (const operation of operations.filter(({ operationId }) => ownAffairs.includes(operationId))) {
    const { status, body } = await send(operation, outsider);
    t.same([status < 300, JSON.stringify(body).includes(acme.ada.id)], [true, false], operation.operationId);
  }
});

/** What destroys the samples of others comes last. */
const lastOfAll = [
  "discardSetAside",
  "cancelTurn",
  "retryTurn",
  "pauseAgent",
  "compactAgent",
  "resumeAgent",
  "handOver",
  "leaveParticipant",
  "eraseMessage",
  "deleteConversation",
  "deleteTenant",
];
const inOrder = operations.toSorted((a, b) => lastOfAll.indexOf(a.operationId) - lastOfAll.indexOf(b.operationId));

t.test("under its own path, another tenant finds none of these ids", async (t) => {
  const before = await contents("acme");
  for (const operation of inOrder) {
    const { status, body } = await send(operation, rival.api, { tenantId: "rival" });
    if (/_id\}.*_id\}|\{id\}/.test(operation.path)) t.equal(status, 404, operation.operationId);
    else t.notMatch(JSON.stringify(body ?? {}), /"tenantId":"acme"/, operation.operationId);
  }
  t.same(await contents("acme"), before);
  t.same(await contents("rival"), [], "its deletion took its keys and tokens too");
  t.equal((await rival.api.get("/me")).status, 401);
});

t.test("the same requests work for a member or a key, and answer as the document says", async (t) => {
  // These conflict with the state that the samples are in by then.
  const conflicts = ["completeToolCall", "denyToolCall", "discardReply"];
  const ajv = addFormats(new Ajv2020({ strict: false }));
  for (const operation of inOrder) {
    const { operationId, takesTokens, responses } = operation;
    const { status, body } = await send(operation, takesTokens ? member : server.api, { url: appServer.url });
    const isExpected = conflicts.includes(operationId) ? status === 409 : status in responses;
    const schema = (responses[status] ?? responses.default).content?.["application/json"]?.schema;
    const errors = !schema || ajv.validate({ ...schema, components: document.components }, body) ? [] : ajv.errors;
    t.same([isExpected || [status, body], errors], [true, []], operationId);
  }
});
