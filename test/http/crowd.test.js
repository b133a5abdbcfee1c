import { EventEmitter, once } from "node:events";
import { get } from "node:http";
import t from "tap";
import { spawnYoke } from "../support/cli.js";
import { openEvents } from "../support/events.js";
import { serve } from "../support/server.js";
import { until } from "../support/until.js";
import { createWorld, text } from "../support/world.js";

t.setTimeout(180_000);
const world = await createWorld(t);

/** A stream on a socket of its own, unread so far. */
async function open(t, { base }, { forum, token }) {
  const request = get(`${base}/conversations/${forum}/events`, {
    agent: false,
    headers: { authorization: `Bearer ${token}` },
  });
  request.on("error", () => {});
  t.teardown(() => request.destroy());
  const [response] = await once(request, "response");
  if (response.statusCode !== 200) throw new Error(`The stream was refused with ${response.statusCode}`);
  return response.on("error", () => {});
}

t.test("one server holds 2,000 streams on at most 20 connections", { timeout: 150_000 }, async (t) => {
  const serving = spawnYoke(t, ["serve", "--port", "0"], { env: { DATABASE_URL: world.db.url } });
  const { id: keyId, key } = await world.yoke.tenant("acme").keys.create();
  // Each viewer has a token of its own. Half of them share one forum, and the others have one each.
  const viewers = await world.db.query(
    `with forums as (select n, (select id from yoke.conversation_create('acme', key => n::text)) from generate_series(0, 1000) n)
     select f.id as forum, k.token from generate_series(1, 2000) viewer join forums f on f.n = greatest(viewer - 1000, 0),
       yoke.conversation_create_actor('acme', key => viewer::text) a,
       yoke.conversation_add_participant('acme', f.id, a.id) p, yoke.key_mint_token('acme', $1, p.actor_id) k`,
    [keyId],
  );
  const server = { base: `${(await serving.waitFor(/Listening on (\S+)\n/))[1]}/v1/tenants/acme` };
  const progress = new EventEmitter();
  const received = viewers.map(() => "");
  let waiting = viewers.length;
  for (let start = 0; start < viewers.length; start += 200) {
    const opening = viewers.slice(start, start + 200).map(async (viewer, offset) => {
      const response = await open(t, server, viewer);
      response.setEncoding("utf8").on("data", (chunk) => {
        received[start + offset] += chunk;
        if (chunk.includes("event: message") && --waiting === 0) progress.emit("done");
      });
    });
    await Promise.all(opening);
  }

  const done = once(progress, "done");
  const { conversations } = world.yoke.tenant("acme");
  const forums = new Set(viewers.map(({ forum }) => forum));
  await Promise.all([...forums].map((forum) => conversations.postMessage(forum, text(`for ${forum}`))));
  await done;
  t.equal(
    viewers.filter(({ forum }, index) => received[index].match(/for [\w-]+/g).join() === `for ${forum}`).length,
    2000,
  );
  const { count } = await world.db.one(
    "select count(*)::integer from pg_stat_activity where datname = current_database() and application_name = 'yoke serve'",
  );
  t.ok(count > 0 && count <= 20, `${count} connections`);
  t.equal((await fetch(`${server.base}/me`, { headers: { authorization: `Bearer ${key}` } })).status, 200);
  t.equal(serving.stderr, "");
});

t.test("a reader that stops reading is dropped, while one that reads gets everything", async (t) => {
  const server = await serve(t, world, { stalledReaderMs: 2000 });
  const forum = await world.forum({ agents: [] });
  const stalled = await open(t, server, { forum: forum.id, token: server.key });
  const reading = await openEvents(t, server.api, forum.id);
  // More than the kernel's buffers on both sides can hold.
  const count = 40;
  for (let sent = 0; sent < count; sent++) await forum.say("x".repeat(1_000_000));
  await reading.first("message", ({ seq }) => seq === count);
  t.equal(reading.all("message").length, count);

  // Reading would relieve the stall, so the reset is found by writing: the server ignores blank lines.
  await until(() => stalled.socket.destroyed || void stalled.socket.write("\r\n"), { intervalMs: 100 });
  t.notOk(stalled.complete);
  t.ok(stalled.socket.bytesRead < 1_000_000, "the rest was never taken");
});
