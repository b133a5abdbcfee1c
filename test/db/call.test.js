import { randomUUID } from "node:crypto";
import t from "tap";
import { call } from "../../dist/db/call.js";
import { EncodedJson } from "../../dist/db/json-argument.js";
import { createDatabase } from "../support/database.js";

const { pool } = await createDatabase(t);
const tenantId = "acme";

t.test("a result has the shape that its function declares", async (t) => {
  t.equal(await call(pool, "yoke_private.schedules_fire"), false);
  t.equal(await call(pool, "yoke_private.to_uuid", { text: "not one" }), null);
  t.equal(await call(pool, "yoke.tenant_delete", { tenantId }), undefined);
  t.match(await call(pool, "yoke_private.cron_parse", { cron: "5 4 * * *" }), { minutes: [5], eitherDay: false });
  const forums = await call(pool, "yoke.conversation_create", { tenantId });
  t.match(forums, [{ tenantId, lastSeq: 0 }]);
  const conversationId = forums[0].id;
  t.strictSame(await call(pool, "yoke_private.find_conversation", { tenantId, conversationId }), forums[0]);
  t.strictSame(await call(pool, "yoke_private.monologues_behind_summary", { monologueId: randomUUID() }), []);
  const posts = [{ tenantId, conversationId, body: { parts: [{ type: "text", text: "Hello" }] } }];
  t.match(await call(pool, "yoke.conversation_post_messages", { posts }), [{ item: 0, seq: 1, errorCode: null }]);
});

t.test("a JSON argument is encoded once", async (t) => {
  const echo = (value, type) => call(pool, "yoke_private.check_type", { label: "value", value, type });
  t.strictSame(await echo(["a\0b"], "array"), ["a\uFFFDb"]);
  t.equal(await echo("[1]", "string"), "[1]");
  t.strictSame(await echo(new EncodedJson("[1]"), "array"), [1]);
  await t.rejects(echo({ big: 1n }, "object"), { code: "YK400" });
});
