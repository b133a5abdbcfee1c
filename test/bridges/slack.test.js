import t from "tap";
import { openBlobStorage, slackBridge, textOf } from "../../dist/index.js";
import { createFolder, spawnYoke } from "../support/cli.js";
import { startFaultyServer } from "../support/faulty-server.js";
import { serve } from "../support/server.js";
import { appToken, signed, startSlack } from "../support/slack.js";
import { until } from "../support/until.js";
import { createWorld, lastText, text } from "../support/world.js";

const policy = { firstDelayMs: 10, settleMs: 10 };
const later = (ts, seconds) => (Number(ts) + seconds).toFixed(6);
const code = Array.from({ length: 300 }, (_, n) => `const line${n} = 2 ** ${n} < x;`).join("\n");
const scripts = {
  long: `Here:\n\n\`\`\`js\n${code}\n\`\`\`\n\n**Done**`,
  quote: "quoting: <!channel> <@U0TEST> 1 < 2 & 3",
};
const agents = { agent: { model: async (request) => text(scripts[lastText(request).split(" ").at(-1)] ?? "ok") } };

const forumOf = (world, { channel, ts }) =>
  world.db.query(
    `select m.*, a.metadata ->> 'name' as author from yoke.conversations c join yoke.messages m on m.conversation_id = c.id
     join yoke.participants p on p.id = m.author_participant_id join yoke.actors a on a.id = p.actor_id
     where c.metadata ->> 'thread' like '%/' || concat_ws('/', $1::text, $2::text) order by m.seq`,
    [channel, ts],
  );

t.test("over the Events API", async (t) => {
  const world = await createWorld(t);
  const slack = await startSlack(t);
  const env = { YOKE_STORAGE_DIR: createFolder(t) };
  const bridges = { slack: slackBridge({ ...slack.options, policy }) };
  await world.worker({ agents, bridges }, { env });
  const url = `${(await serve(t, world, { bridges, env })).url}/bridges/slack`;
  t.afterEach(() => {
    slack.proxy.fault = undefined;
  });

  async function send(...events) {
    for (const event of events) {
      const response = await slack.send(url, event);
      if (!response.ok) throw new Error(await response.text());
    }
    await world.settled();
  }
  async function say(words, fields) {
    const event = await slack.write(words, fields);
    await send(event);
    return event;
  }
  const call = (words, fields) => say(`${slack.mention} ${words}`, fields);
  const replies = async (root) => (await slack.replies(root)).map((post) => post.text);
  const lines = async (root) => (await forumOf(world, root)).map((m) => `${m.author} ${m.type}: ${textOf(m.body)}`);
  const heard = async (root) => (await lines(root)).filter((line) => !line.startsWith("agent"));
  const change = (event, seconds, fields) => ({
    type: "message",
    channel: event.channel,
    ts: later(event.ts, seconds),
    ...fields,
  });
  const edit = (event, words, seconds) =>
    change(event, seconds, {
      subtype: "message_changed",
      message: { ...event, text: words, edited: { ts: later(event.ts, seconds) } },
      previous_message: event,
    });
  const deletion = (event) => change(event, 9, { subtype: "message_deleted", deleted_ts: event.ts });
  const reaction = (item, type, seconds) => ({
    type,
    user: slack.ids.bob,
    reaction: "eyes",
    item,
    event_ts: later(item.ts, seconds),
  });
  const posts = () => slack.proxy.requests.filter(({ path }) => path.endsWith("chat.postMessage"));
  const failPosts = (...faults) => {
    slack.proxy.fault = ({ path }) => (path.endsWith("chat.postMessage") ? faults.shift() : undefined);
  };

  await t.test("a forged, stale, unsigned or oversized request is refused", async (t) => {
    const event = await slack.write(`${slack.mention} forged`);
    const body = JSON.stringify(slack.envelope(event));
    const post = async (headers, sent = body) => (await fetch(url, { method: "POST", headers, body: sent })).status;
    const now = Math.floor(Date.now() / 1000);
    t.equal(await post(signed(body, { secret: "another" })), 403);
    t.equal(await post(signed(body), body.replace("forged", "edited")), 403);
    for (const timestamp of [now - 400, now + 400, "soon"]) t.equal(await post(signed(body, { timestamp })), 403);
    t.equal(await post({}), 403);
    t.equal(await post(signed("{"), "{"), 400);
    t.equal(await post({}, "x".repeat(2 ** 20 + 1)), 413);
    t.same(await lines(event), []);
  });

  await t.test("Slack's challenge is answered, with or without a declared length", async (t) => {
    const body = JSON.stringify({ type: "url_verification", challenge: "abc" });
    for (const sent of [body, new Blob([body]).stream()]) {
      const answer = await fetch(url, { method: "POST", headers: signed(body), body: sent, duplex: "half" });
      t.same(await answer.json(), { challenge: "abc" });
    }
  });

  await t.test("an event that could not be committed is not acknowledged, and its retry is taken", async (t) => {
    const event = await slack.write(`${slack.mention} hi`);
    await world.db.query("alter table yoke_private.bridge_messages add constraint broken check (false) not valid");
    t.equal((await slack.send(url, event)).status, 500);
    await world.db.query("alter table yoke_private.bridge_messages drop constraint broken");
    await send(event);
    t.same(await replies(event), ["ok"]);
  });

  await t.test("a message that comes as a retry, under new ids and as app_mention is answered once", async (t) => {
    const event = await slack.write(`${slack.mention} hi`);
    const other = `${(await serve(t, world, { bridges: { slack: slackBridge(slack.options) }, env })).url}/bridges/slack`;
    const copies = [event, event, { ...event, type: "app_mention", channel_type: undefined }];
    const answers = await Promise.all([url, other].flatMap((to) => copies.map((copy) => slack.send(to, copy))));
    t.ok(answers.every(({ ok }) => ok));
    await send(event);
    t.same(await lines(event), ["ada message: @agent hi", "agent message: ok"]);
    t.same(await replies(event), ["ok"]);
  });

  await t.test("in a channel the agent waits for a mention, then reads and follows that thread", async (t) => {
    const root = await say("among ourselves");
    await say("still us", { thread_ts: root.ts });
    t.same(await lines(root), []);
    await call("join us", { thread_ts: root.ts });
    await say(`<@${slack.ids.ada}> 1 &lt; 2 <https://example.com/a|docs>`, { thread_ts: root.ts, user: "bob" });
    await say("beep", { thread_ts: root.ts, bot_id: "B1" });
    await say("joined", { thread_ts: root.ts, subtype: "channel_join" });
    t.same(await heard(root), [
      "ada message: among ourselves",
      "ada message: still us",
      "ada message: @agent join us",
      "bob message: @ada 1 < 2 docs (https://example.com/a)",
    ]);
    t.same(await replies(root), ["ok", "ok"]);
  });

  await t.test("a mention is answered even if Slack will not show the thread before it", async (t) => {
    const root = await say("among ourselves");
    slack.proxy.fault = ({ path }) =>
      path.endsWith("replies") ? { status: 429, headers: { "retry-after": "60" } } : undefined;
    await call("hi", { thread_ts: root.ts });
    t.same(await lines(root), ["ada message: @agent hi", "agent message: ok"]);
  });

  await t.test("a direct conversation is one forum, answered without a mention", async (t) => {
    const line = { channel: slack.direct };
    await say("one", line);
    failPosts("drop");
    await say("two", line);
    t.same(await heard(line), ["ada message: one", "ada message: two"]);
    t.same(await replies(line), ["ok", "ok"]);
    const marked = await world.db.query("select external_id from yoke_private.bridge_threads where is_direct");
    t.match(marked, { length: 1, 0: { external_id: slack.direct } }, "it is marked as direct, and no channel is");
  });

  await t.test("a thread in a direct conversation starts with the message that it is under", async (t) => {
    const root = await say("the code is 4711", { channel: slack.direct });
    await say("what about this?", { channel: slack.direct, thread_ts: root.ts });
    t.same(await heard(root), ["ada message: the code is 4711", "ada message: what about this?"]);
    t.same(await replies(root), ["ok"]);
    await send(deletion(root));
    t.same(await world.db.query("select from yoke.messages where body::text like '%code is 4711%'"), []);
  });

  await t.test("edits and reactions are context, once each, and a link preview is nothing", async (t) => {
    const root = await call("frist");
    const [reply] = await slack.replies(root);
    const added = reaction({ channel: root.channel, ts: reply.ts }, "reaction_added", 1);
    await send(
      edit(root, root.text, 1),
      edit(root, "first", 3),
      edit(root, "first", 3),
      edit(root, "stale", 2),
      added,
      added,
    );
    await send(reaction(added.item, "reaction_removed", 2), added);
    t.same((await lines(root)).slice(2), ["ada edit: first", "bob reaction: :eyes:", "bob reaction: (removed :eyes:)"]);
    t.same(await replies(root), ["ok"]);
  });

  await t.test("a deletion erases the message and its edits, and no retry brings them back", async (t) => {
    const root = await call("hush");
    const reply = await say("hush", { thread_ts: root.ts });
    await send(edit(reply, "hush hush", 1), deletion(reply), reply, edit(reply, "hush again", 2));
    await send(change(root, 5, { subtype: "message_changed", message: { subtype: "tombstone", ts: root.ts } }));
    t.same(await heard(root), ["ada message: ", "ada message: ", "ada edit: "]);
    t.same(await world.db.query("select from yoke.messages where body::text like '%hush%'"), []);
  });

  await t.test("events that overtake what they depend on wait for it", async (t) => {
    const root = await slack.write(`${slack.mention} one`);
    const [two, three] = [
      await slack.write("tow", { thread_ts: root.ts }),
      await slack.write("three", { thread_ts: root.ts }),
    ];
    await send(deletion(three), edit(two, "two", 1), three, edit(three, "3", 1), two, two, root, three);
    t.same(await heard(root), ["ada message: @agent one", "ada message: tow", "ada edit: two"]);
  });

  await t.test("a file with no text and a broadcast are stored and answered", async (t) => {
    const root = await call("hi");
    const file = {
      id: "F1",
      name: "план.txt",
      mimetype: "text/plain",
      size: 5,
      url_private: `${slack.proxy.url}/files/F1`,
    };
    slack.proxy.fault = ({ path, headers }) =>
      path === "/files/F1" && headers.authorization.startsWith("Bearer xoxb-") ? { body: "notes" } : undefined;
    await send(await say("", { thread_ts: root.ts, subtype: "file_share", files: [file] }));
    await say("everyone", { thread_ts: root.ts, subtype: "thread_broadcast" });
    const [blob, ...others] = await world.db.query("select * from yoke.blobs");
    t.same([blob.filename, others], ["план.txt", []]);
    t.same((await forumOf(world, root))[2].body.parts, [{ type: "file", blobId: blob.id }]);
    const bytes = await (await openBlobStorage(env)).read({
      tenantId: "acme",
      storageKey: blob.storage_key,
      sizeBytes: 5,
    });
    t.equal((await bytes.toArray()).join(""), "notes");
    t.same(await replies(root), ["ok", "ok", "ok"]);
  });

  await t.test("a file that cannot be had leaves a note and no blob, and the token stays with Slack", async (t) => {
    const elsewhere = await startFaultyServer(t, () => ({ body: "bytes" }));
    const answers = {
      "/login": { headers: { "content-type": "text/html; charset=utf-8" }, body: "<html>Sign in</html>" },
      "/moved": { status: 302, headers: { location: elsewhere.url } },
      "/huge": { body: "x" },
      "/cut": "reset",
    };
    slack.proxy.fault = ({ path }) => answers[path];
    const files = [...Object.keys(answers).map((path) => slack.proxy.url + path), elsewhere.url].map((url_private) => ({
      ...{ id: "F2", name: "a.png", mimetype: "image/png", url_private },
      size: url_private.endsWith("huge") ? 2 ** 40 : 1,
    }));
    const root = await call("look", { subtype: "file_share", files });
    t.match(
      (await forumOf(world, root))[0].body.parts.map((part) => part.text),
      [/look/, /files:read/, /files:read/, /larger than the limit/, /did not answer/, /does not host/],
    );
    t.same(await world.db.query("select from yoke.blobs where filename = 'a.png'"), []);
    t.same(elsewhere.requests, []);
    t.same(await replies(root), ["ok"]);
  });

  await t.test("the tenant is the installing workspace's, and other workspaces are ignored", async (t) => {
    const shared = await slack.write(`${slack.mention} hi`, { team: "TOTHER", user_team: "TOTHER" });
    await slack.send(url, shared, { team_id: "TOTHER" });
    t.match(await forumOf(world, shared), [{ tenant_id: "acme" }]);
    const foreign = await slack.write(`${slack.mention} hi`);
    t.equal((await slack.send(url, foreign, { authorizations: [{ team_id: "TOTHER" }] })).status, 200);
    t.same(await lines(foreign), []);
    await world.settled();
  });

  await t.test("neither a forum's metadata nor a person's post sends anything to Slack", async (t) => {
    const root = await call("hi");
    const before = posts().length;
    const { conversations, agents } = world.yoke.tenant("acme");
    const [{ conversation_id, author_participant_id }] = await forumOf(world, root);
    const { metadata } = await world.db.one("select metadata from yoke.conversations where id = $1", [conversation_id]);
    const lookalike = await conversations.create({ metadata });
    await conversations.addParticipant(lookalike.id, (await agents.create("agent")).id);
    await conversations.postMessage(lookalike.id, text("hi"));
    await conversations.postMessage(conversation_id, text("aside"), {
      authorParticipantId: author_participant_id,
      type: "system",
    });
    await world.settled();
    t.equal(posts().length, before);
  });

  await t.test("a long reply is split in order, and goes on from the piece that failed", async (t) => {
    const before = posts().length;
    failPosts(undefined, "drop", { body: { ok: false, error: "is_archived" } });
    const root = await call("long");
    const failed = await world.db.one("select * from yoke.deliveries where status = 'failed'");
    t.match(failed, { pieces_sent: 2, error: /is_archived/ });
    await world.db.query("select yoke.delivery_retry('acme', $1)", [failed.id]);
    await world.settled();
    const pieces = await replies(root);
    t.equal(posts().length - before, pieces.length + 1, "only the refused piece was posted twice");
    t.ok(pieces.every((piece) => piece.length <= 4000 && piece.split("```").length % 2 === 1));
    t.equal(
      pieces.join("\n").replaceAll("\n```\n```", ""),
      `Here:\n\n\`\`\`\n${code.replaceAll("<", "&lt;")}\n\`\`\`\n\n*Done*`,
    );
  });

  await t.test("agent text notifies nobody", async (t) => {
    t.match(await slack.replies(await call("quote")), [
      {
        text: "quoting: &lt;!channel&gt; &lt;@U0TEST&gt; 1 &lt; 2 &amp; 3",
        unfurl_links: false,
        link_names: undefined,
      },
    ]);
  });

  await t.test("the search for a post turns pages, outlasts a fault, and trusts only the bot's own", async (t) => {
    const cursors = [];
    const faults = [{ status: 503 }];
    let metadata;
    slack.proxy.fault = ({ path, body }) => {
      const args = new URLSearchParams(body);
      if (path.endsWith("postMessage") && !metadata) {
        metadata = JSON.parse(args.get("metadata"));
        return { body: { ok: false, error: "internal_error" } };
      }
      if (!path.endsWith("replies")) return undefined;
      cursors.push(args.get("cursor"));
      const copied = {
        ok: true,
        messages: [{ user: slack.ids.bob, ts: "1.1", metadata }],
        response_metadata: { next_cursor: "more" },
      };
      return faults.shift() ?? (args.get("cursor") ? undefined : { body: copied });
    };
    t.same(await replies(await call("hi")), ["ok"]);
    t.same(cursors, [null, null, "more"]);
  });

  await t.test("where Slack refuses the search, the post is sent again", async (t) => {
    const faults = { postMessage: ["drop"], replies: [{ body: { ok: false, error: "missing_scope" } }] };
    slack.proxy.fault = ({ path }) => faults[path.split(".").at(-1)]?.shift();
    t.same(await replies(await call("hi")), ["ok", "ok"]);
  });

  await t.test("yoke serve mounts the config file's bridge", async (t) => {
    const cwd = createFolder(t, {
      "yoke.config.mjs": `import { slackBridge } from "yoke-pg";
        export default { bridges: { slack: slackBridge(${JSON.stringify(slack.options)}) } };`,
    });
    const server = spawnYoke(t, ["serve", "--port", "0"], { cwd, env: { DATABASE_URL: world.db.url } });
    const [, origin] = await server.waitFor(/Listening on (\S+)/);
    const event = await slack.write(`${slack.mention} hi`);
    await slack.send(`${origin}/bridges/slack`, event);
    await world.settled();
    t.same(await replies(event), ["ok"]);
  });

  await t.test("deleting the tenant leaves nothing of the workspace", async (t) => {
    await world.yoke.tenant("acme").delete();
    for (const table of ["bridge_threads", "bridge_users", "bridge_messages", "early_events", "deliveries"]) {
      t.same(await world.db.query(`select from yoke_private.${table}`), [], table);
    }
    t.notMatch(JSON.stringify(world.logs), /xoxb-|hush|test-signing/);
  });
});

t.test("over Socket Mode", async (t) => {
  const world = await createWorld(t);
  const slack = await startSlack(t);
  const faults = ["reset", { body: { ok: false, error: "invalid_auth" } }];
  slack.proxy.fault = ({ path }) => (path.endsWith("connections.open") ? faults.shift() : undefined);
  const bridge = slackBridge({ ...slack.options, signingSecret: undefined, appToken });
  const worker = await world.worker({ agents, bridges: { slack: bridge } });
  const connections = (count) =>
    until(() => world.logs.filter(({ message }) => /is connected/.test(message)).length >= count);
  const acknowledgement = (id) => until(() => slack.acknowledged.includes(id));
  await connections(1);
  t.match(
    world.logs.filter(({ level }) => level === "warn"),
    [{}, { reason: /invalid_auth/ }],
    "failed connections are logged and retried",
  );

  const root = await slack.write(`${slack.mention} hi`);
  await world.db.query("alter table yoke_private.bridge_messages add constraint broken check (false) not valid");
  const refused = slack.push(root);
  await until(() => world.logs.some(({ message }) => /left for Slack/.test(message)));
  await world.db.query("alter table yoke_private.bridge_messages drop constraint broken");
  await acknowledgement(slack.push(root));
  t.notOk(slack.acknowledged.includes(refused), "what was not committed is not acknowledged");
  t.match(await forumOf(world, root), [{ author: "ada" }], "what is acknowledged is committed");

  const endings = [
    (socket) => socket.send('{"type":"disconnect","reason":"refresh_requested"}'),
    (socket) => socket.terminate(),
  ];
  for (const [index, end] of endings.entries()) {
    await world.settled();
    end([...slack.sockets].at(-1));
    await connections(index + 2);
    await acknowledgement(slack.push(await slack.write("more", { thread_ts: root.ts })));
  }
  await world.settled();
  t.equal((await slack.replies(root)).length, 3, "it reconnects when asked to, and when cut off");
  await worker.stop();
  await until(() => slack.sockets.size === 0);
});
