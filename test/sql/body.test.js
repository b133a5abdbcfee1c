import { deepStrictEqual } from "node:assert";
import fc from "fast-check";
import t from "tap";
import { bodySchema, limits } from "../../dist/index.js";
import { createStore, nobody, text } from "../support/sql.js";

t.setTimeout(180_000);
const store = await createStore(t);
const ada = await store.forum();
const blobId = (await store.blob("a")).id;
const toolCall = (input) => ({ parts: [{ type: "tool_call", toolCallId: "1", name: "f", input }] });

t.test("a body keeps its parts and known meta keys, with defaults filled in", async (t) => {
  const providerData = { signature: "s", more: [null] };
  const meta = {
    clientMsgId: "1",
    sourceActorId: "a",
    sourceMessageId: "m",
    sourceConversationId: "c",
    followUp: true,
    guardianInject: false,
  };
  const { body } = await ada.post({
    role: "admin",
    meta: { ...meta, secret: 1 },
    parts: [
      { type: "text", text: "", extra: 1 },
      { type: "image", blobId: blobId.toUpperCase(), caption: "c" },
      { type: "reasoning", text: "r", providerData },
      { type: "tool_call", toolCallId: "1", name: "f", input: null },
      { type: "tool_result", toolCallId: "1", output: { a: null } },
    ],
  });
  t.strictSame(body, {
    meta,
    parts: [
      { type: "text", text: "", format: "plain" },
      { type: "image", blobId, caption: "c" },
      { type: "reasoning", text: "r", providerData },
      { type: "tool_call", toolCallId: "1", name: "f", input: null },
      { type: "tool_result", toolCallId: "1", output: { a: null }, isError: false },
    ],
  });
});

t.test("a malformed body is refused with what is wrong, and where", async (t) => {
  const second = (part) => ({ parts: [...text("fine").parts, part] });
  for (const [body, message] of [
    [null, "body must be an object"],
    [[], "body must be an object"],
    [{}, "body.parts must be an array"],
    [{ parts: [] }, "body.parts must hold at least one part"],
    [second("x"), "body.parts[1] must be an object"],
    [second({ type: "html" }), "body.parts[1].type must be text, image"],
    [second({ type: "text", text: 1 }), "body.parts[1].text must be a string"],
    [second({ type: "text", text: "", format: "html" }), "body.parts[1].format must be plain or markdown"],
    [second({ type: "file" }), "body.parts[1].blobId must be a uuid"],
    [second({ type: "image", blobId, data: "AAAA" }), "body.parts[1] must not hold inline bytes"],
    [second({ type: "tool_call", toolCallId: "1", name: "f" }), "body.parts[1].input is required"],
    [second({ type: "tool_result", toolCallId: "", output: 1 }), "body.parts[1].toolCallId must not be empty"],
    [text("x", { clientMsgId: 1 }), "body.meta.clientMsgId must be a string"],
    [text("x", { followUp: "yes" }), "body.meta.followUp must be a boolean"],
  ]) {
    await t.rejects(ada.post(body), { code: "YK400", message }, message);
  }
  await t.rejects(ada.post(second({ type: "file", blobId: nobody })), {
    code: "YK404",
    message: "body.parts[1].blobId",
  });
  await t.rejects(ada.post("a\0b"), { code: "22P05" }, "PostgreSQL's own cast refuses U+0000");
});

t.test("each limit is accepted at its edge and refused just past it", async (t) => {
  const envelope = '{"parts": [{"text": "", "type": "text"}]}'.length;
  const nested = (depth) => JSON.parse("[".repeat(depth) + "]".repeat(depth));
  for (const [build, limit, message] of [
    [(bytes) => text("a".repeat(bytes - envelope)), limits.bodyBytes, "body is 1048577 bytes long"],
    [(count) => ({ parts: Array(count).fill(text("x").parts[0]) }), limits.parts, "body.parts holds 257 parts"],
    [(depth) => toolCall(nested(depth - 3)), limits.jsonDepth, "body is nested more than 64 deep"],
    [
      (bytes) => text("x", { clientMsgId: `語${"a".repeat(bytes - 3)}` }),
      limits.nameBytes,
      "clientMsgId is 256 bytes long",
    ],
  ]) {
    await t.resolves(ada.post(build(limit)));
    await t.rejects(ada.post(build(limit + 1)), { code: "YK413", message }, message);
  }
  await t.rejects(ada.post("x", { type: "a".repeat(256) }), { code: "YK413", message: /^type is 256/ });
});

t.test("bodySchema and SQL accept the same bodies, and normalise them alike", async (t) => {
  const words = fc.string({ unit: "grapheme", maxLength: 5 });
  const json = fc.jsonValue({ maxDepth: 2 });
  const name = fc.oneof(
    { arbitrary: fc.string({ minLength: 1 }), weight: 10 },
    fc.constantFrom("", "é".repeat(128), "語".repeat(85)),
  );
  const odd = fc.oneof(
    fc.constantFrom(undefined, null, "", "true", 0, [], {}, [blobId], `${blobId}\n`, blobId.replaceAll("-", "")),
    json,
  );
  const mostly = (arbitrary) => fc.oneof({ arbitrary, weight: 15 }, odd);
  const rarely = (arbitrary) => fc.oneof({ arbitrary: fc.constant(undefined), weight: 20 }, arbitrary);
  const object = (required, optional) =>
    fc.record(
      {
        ...Object.fromEntries(Object.entries({ ...required, ...optional }).map(([key, value]) => [key, mostly(value)])),
        unknown: json,
      },
      { requiredKeys: Object.keys(required) },
    );
  const part = (types, required, optional) =>
    object({ type: fc.constantFrom(...types), ...required }, { ...optional, providerData: json });
  const inline = Object.fromEntries(["data", "bytes", "base64", "url"].map((key) => [key, rarely(json)]));
  const parts = fc.oneof(
    part(["text"], { text: words }, { format: fc.constantFrom("plain", "markdown") }),
    part(
      ["image", "audio", "video", "file"],
      { blobId: fc.constantFrom(blobId, blobId.toUpperCase()) },
      { caption: words, ...inline },
    ),
    part(["reasoning"], { text: words }),
    part(["tool_call"], { toolCallId: name, name, input: json }),
    part(["tool_result"], { toolCallId: name, output: json }, { isError: fc.boolean() }),
  );
  const meta = object(
    {},
    {
      clientMsgId: name,
      sourceConversationId: words,
      sourceMessageId: words,
      sourceActorId: words,
      followUp: fc.boolean(),
      guardianInject: fc.boolean(),
    },
  );
  const bodies = mostly(object({ parts: fc.array(mostly(parts), { maxLength: 3 }) }, { meta }));

  const connection = await store.db.connect();
  const count = { accepted: 0, refused: 0 };
  const agree = async (generated) => {
    const sent = JSON.stringify(generated ?? null);
    const parsed = bodySchema.safeParse(JSON.parse(sent));
    await connection.query("begin");
    const stored = await connection
      .query("select body from yoke.conversation_post_message('acme', $1, null, $2)", [ada.id, sent])
      .then(
        ({ rows }) => rows[0].body,
        (error) => (["YK400", "YK413"].includes(error.code) ? undefined : error),
      );
    await connection.query("rollback");
    deepStrictEqual(stored, parsed.data);
    count[parsed.success ? "accepted" : "refused"]++;
  };
  const examples = [{ ...text("x"), meta: { unknown: 1 } }, { parts: Array(257).fill(text("x").parts[0]) }].map(
    (body) => [body],
  );
  await fc.assert(fc.asyncProperty(bodies, agree), { seed: 7, numRuns: 1000, examples });
  t.ok(count.accepted > 150 && count.refused > 150, JSON.stringify(count));
});
