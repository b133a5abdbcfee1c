import { Readable } from "node:stream";
import t from "tap";
import { png } from "../blobs/png.js";
import { createHold } from "../support/scenario.js";
import { until } from "../support/until.js";
import { createScene } from "./scene.js";

t.setTimeout(120_000);
let work;
const scene = await createScene(t, {
  tools: { tool: { execute: (_, ctx) => work(ctx) }, parcel: { label: "Booking" } },
  stored: ["invoice"],
  sql: `create function invoice(input jsonb, context jsonb) returns text language plpgsql security definer as $$
        begin
          perform yoke.tool_attach(b.tenant_id, (context ->> 'idempotencyKey')::uuid,
            jsonb_build_array(jsonb_build_object('blobId', b.id, 'to', 'forum')))
          from yoke.blobs b where b.tenant_id = context ->> 'tenantId';
          if context ->> 'tenantId' = 'broken' then raise 'out of paper'; end if;
          return 'sent';
        end $$;
        select yoke.tool_define('invoice', 'Sends', handler => 'invoice')`,
});
const { world, db, model, server, filesOf, blobsOf, callIn, finish } = scene;

let tenants = 0;
const newForum = (options) => world.forum({ tenantId: `tenant ${tenants++}`, ...options });
const csv = { body: "a,b\n1,2", mimeType: "text/csv", filename: "report.csv" };
const filesIn = async (forum) => (await forum.messages()).filter(({ body }) => body.parts[0]?.blobId);
const register = ({ tenant }, storageKey = "invoice") =>
  tenant.blobs.register({ mimeType: "application/pdf", sizeBytes: 1, sha256: "a".repeat(64), storageKey });
const explained = async (forum) =>
  (await forum.tenant.turns.explain((await forum.messages())[0].id)).map(({ detail }) => detail).join("\n");

async function leavesNothing(t, { tenantId }) {
  t.same(await blobsOf(tenantId), []);
  await until(() => filesOf(tenantId).length === 0);
}

t.test("a file for the forum is posted by the agent before its answer, and one for the model is not", async (t) => {
  work = async ({ attach }) => {
    await attach(csv, { to: "forum", caption: "Your report" });
    attach(new File([png(3, 2)], "chart.png", { type: "image/png" }));
    return "SECRET output";
  };
  const forum = await world.forum();
  await finish(forum, "tool");
  const blobs = Object.fromEntries((await blobsOf("acme")).map((blob) => [blob.filename, blob]));
  const [report, chart] = [blobs["report.csv"], blobs["chart.png"]];
  t.match(chart, { mime_type: "image/png", width: 3, height: 2 });

  const [, copy, answer, ...others] = await forum.messages();
  t.strictSame(copy.body.parts, [{ type: "file", blobId: report.id, caption: "Your report" }]);
  t.same([copy.authorParticipantId, copy.turnId, others], [forum.agent.id, answer.turnId, []]);
  t.strictSame(model.requests.at(-1).messages.at(-1).body.parts.slice(1), [
    { type: "image", blobId: chart.id },
    { type: "text", text: "[A file was posted to the conversation.]", format: "plain" },
  ]);
  const ada = await server.asActor(forum.user.actor.id);
  t.equal(await (await ada.fetch(`/blobs/${report.id}`)).text(), csv.body);
  t.equal((await ada.get(`/blobs/${chart.id}`)).status, 404);
  t.match(await explained(forum), "A tool's files are in the forum at seq 2.");
});

t.test("a useChat answer has the file, and the label while there is one", async (t) => {
  const forum = await world.forum();
  const ada = await server.asActor(forum.user.actor.id);
  const messages = [{ id: "1", role: "user", parts: [{ type: "text", text: "parcel" }] }];
  const response = await ada.fetch("/chat", { method: "POST", body: JSON.stringify({ id: forum.id, messages }) });
  const { id: blobId } = (await server.api.post("/blobs", "a label")).body;
  let [received, completed] = ["", undefined];
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    received += text;
    if (completed || !received.includes("Booking")) continue;
    const result = { output: "booked", attachments: [{ blobId, to: "forum" }] };
    completed = await server.api.post(`/tool-calls/${(await callIn(forum, "ready")).id}/complete`, result);
  }
  const chunks = received.match(/^data: \{.*/gm).map((line) => JSON.parse(line.slice(6)));
  const ofType = (wanted) => chunks.filter(({ type }) => type === wanted);
  t.same(
    ofType("data-labels").map(({ data }) => data.labels),
    [["Booking"], []],
  );
  t.match(ofType("file"), [{ url: `/v1/tenants/acme/blobs/${blobId}`, mediaType: /^text\/plain/ }]);
  t.equal(ofType("text-start").length, 1);
});

t.test("a call that fails leaves no blob, no bytes and no post", async (t) => {
  const forum = await newForum();
  work = async ({ attach }) => {
    await attach(csv, { to: "forum" });
    t.same([filesOf(forum.tenantId).length, await blobsOf(forum.tenantId)], [1, []]);
    throw new Error("It broke");
  };
  t.equal(await finish(forum, "tool"), "result: It broke");
  await leavesNothing(t, forum);
});

t.test("a file that cannot be attached makes the result an error, and takes the others with it", async (t) => {
  const { id: anothers } = await register(await newForum());
  const cutOff = new Readable({ read: () => cutOff.destroy(new Error("The source broke")) });
  for (const [attachment, cause] of [
    [[{ ...csv, body: Buffer.alloc(100_001) }], /larger than the limit of 100000 bytes.*"output":"paid"/],
    [[{ ...csv, body: cutOff }], /The source broke/],
    [[{ ...csv, body: 7 }], /body: must be bytes, a string or a stream/],
    [[csv, { to: "everyone" }], /attach: to:/],
    [[{ ...csv, mimeType: "csv" }], /mime_type must look like/],
    [[{ blobId: anothers }], /blob .* was not found/],
  ]) {
    work = async ({ attach }) => {
      await attach(csv, { to: "forum" });
      attach(...attachment);
      return "paid";
    };
    const forum = await newForum();
    t.match(await finish(forum, "tool"), cause);
    t.match(await callIn(forum, "done"), { is_error: true });
    await leavesNothing(t, forum);
  }
});

t.test("a call that is cancelled, paused or deleted while it runs leaves nothing", async (t) => {
  for (const stop of [
    async (forum) => forum.tenant.turns.cancel((await forum.turns())[0].id),
    ({ id, tenant, agent }) => tenant.agents.pause(id, agent.actorId),
    ({ id, conversations }) => conversations.delete(id),
    ({ tenant }) => tenant.delete(),
  ]) {
    const [forum, hold] = [await newForum(), createHold()];
    work = (ctx) => ctx.attach(csv, { to: "forum" }).then(() => hold.wait(ctx));
    await forum.say("tool");
    const ctx = await hold.reached;
    await stop(forum);
    await t.rejects(ctx.attach(csv), { message: /The call has ended/ });
    hold.release();
    await world.settled();
    await leavesNothing(t, forum);
  }
});

t.test("an external tool's files come with its one result, or not at all", async (t) => {
  const forum = await newForum();
  await finish(forum, "parcel");
  const [{ id }, { id: blobId }] = [await callIn(forum, "ready"), await register(forum)];
  const complete = (attachments) => forum.tenant.tools.complete(id, "booked", { attachments });
  for (const [attachments, code, message] of [
    [{}, "YK400", /attachments must be an array/],
    [[{ blobId, to: "all" }], "YK400", /attachments\[0\].to must be model or forum/],
    [[{ blobId }, { upload: {} }], "YK400", /attachments\[1\].blobId must be a uuid/],
    [[{ blobId: (await register(await newForum())).id }], "YK404", /was not found/],
    [Array(101).fill({ blobId }), "YK413", /the limit is 100/],
  ]) {
    await t.rejects(complete(attachments), { code, message });
  }
  await complete([{ blobId, to: "forum" }]);
  await t.rejects(complete([{ blobId, to: "forum" }]), { code: "YK409" });
  await finish(forum);
  t.equal((await filesIn(forum)).length, 1);
});

t.test("a SQL tool attaches a blob in its own transaction, and nobody else can for it", async (t) => {
  for (const [tenantId, result, posts] of [
    ["broken", /out of paper/, 0],
    ["sound", /sent/, 1],
  ]) {
    const forum = await newForum({ tenantId });
    await register(forum);
    t.match(await finish(forum, "invoice"), result);
    t.equal((await filesIn(forum)).length, posts);
    const { id } = await callIn(forum, "done");
    await t.rejects(db.query("select yoke.tool_attach($1, $2, '[]')", [tenantId, id]), { code: "YK409" });
  }
  t.equal(await finish(await newForum(), "invoice"), "result: sent", "the next call gets none of them");
});

t.test("egress posts nothing that was cancelled, paused or erased after it was stored", async (t) => {
  const connection = await db.connect();
  for (const [sql, why] of [
    ["yoke.turn_cancel(c.tenant_id, c.turn_id)", "the turn was cancelled"],
    ["yoke.agent_pause(c.tenant_id, c.conversation_id, c.actor_id)", "the agent was paused"],
    [
      "yoke.conversation_erase_message(c.tenant_id, (select max(message_id::text)::uuid from yoke_private.outbox))",
      "its result was erased",
    ],
  ]) {
    const forum = await newForum();
    await finish(forum, "parcel");
    const [{ id }, { id: blobId }] = [await callIn(forum, "ready"), await register(forum)];
    await connection.query("begin");
    const attachments = JSON.stringify([{ blobId, to: "forum" }]);
    await connection.query("select yoke.tool_complete($1, $2, '1', false, $3)", [forum.tenantId, id, attachments]);
    await connection.query(`select ${sql} from yoke.tool_calls c where c.id = $1`, [id]);
    await connection.query("commit");
    await world.settled();
    t.same(await filesIn(forum), []);
    t.match(await explained(forum), `A tool's files were kept from the forum, because ${why}`);
  }
});

t.test("the step's own forward setting decides: final posts the file, and none shows nothing", async (t) => {
  for (const [forward, posts, note] of [
    ["final", 1, /was posted/],
    ["none", 0, /was not delivered/],
  ]) {
    const forum = await newForum();
    await finish(forum, "parcel");
    const [{ id, message_id }, { id: blobId }] = [await callIn(forum, "ready"), await register(forum)];
    await db.query("update yoke.messages set trace = trace || $2 where id = $1", [message_id, { forward }]);
    await forum.tenant.tools.complete(id, "booked", { attachments: [{ blobId, to: "forum" }] });
    t.match(await finish(forum), note);
    t.equal((await filesIn(forum)).length, posts);
  }
});

t.test("erasing the forum's copy, or a message that the result quotes, removes every file of the result", async (t) => {
  for (const seq of [1, 2]) {
    const forum = await newForum();
    work = async ({ attach, quote }) => {
      quote([(await forum.messages())[0].id]);
      await Promise.all([attach(csv, { to: "forum" }), attach(csv)]);
    };
    await finish(forum, "tool");
    t.equal(filesOf(forum.tenantId).length, 2);
    await forum.conversations.eraseMessage((await forum.messages())[seq - 1].id);
    t.same(await filesIn(forum), []);
    await leavesNothing(t, forum);
  }
});
