import assert from "node:assert/strict";
import fc from "fast-check";
import t from "tap";
import { createWorld } from "../support/world.js";
import { cappedSql, fuzz, recipes, textFrom, timeout } from "./fuzz.js";

t.setTimeout(timeout);
const world = await createWorld(t);
const attempt = await cappedSql(world.db, "5s");

t.test("any cron expression is refused, or fires later or never", { timeout }, async (t) => {
  const pieces = [..."*/-,0129 \t@", "29", "31", "59", "9999", "*/", "feb", "sun", "sat", "daily", "\u00a0", "٣"];
  const item = fc.constantFrom("*", "*/7", "0", "1", "2", "5", "7", "29", "31", "1-5", "2/3", "feb", "sat-sun");
  const field = fc.array(item, { minLength: 1, maxLength: 2 }).map((items) => items.join());
  const likely = fc.tuple(field, field, field, fc.constantFrom("*", "2", "feb,apr"), fc.constantFrom("*", "0", "*/7"));
  const crons = fc.oneof(
    recipes(pieces, 300).map(textFrom),
    likely.map((fields) => fields.join(" ")),
  );
  const zones = fc.oneof(
    { weight: 5, arbitrary: fc.constantFrom("UTC", "Europe/Paris", "Australia/Lord_Howe", "Pacific/Apia") },
    recipes(["a", "/", "_", "Etc/GMT", "+", "9", "Europe", "."], 300).map(textFrom),
  );
  const times = fc.date({ min: new Date("1990-01-01"), max: new Date("2200-01-01"), noInvalidDate: true });
  await fuzz(t, fc.tuple(crons, zones, times), { runs: 200 }, async ([cron, zone, after]) => {
    const sql = "select yoke_private.cron_next($1, yoke_private.check_time_zone($2), $3) as next";
    const row = await attempt(sql, [cron, zone, after]);
    assert.ok(!row?.next || row.next > after);
  });
});

t.test("any search is refused or answered, whatever the messages hold", { timeout }, async (t) => {
  const pieces = [..."ab \"-,.'\\&|!:*(_“é北Ⱥİ\u3000", " or ", " -", "a ", "ships ", '"a b" '];
  const forum = await world.forum({ agents: [] });
  const inputs = fc.tuple(recipes(pieces, 520), recipes(pieces, 200_000));
  await fuzz(t, inputs, { runs: 60 }, async ([query, said]) => {
    const { id } = await forum.say(textFrom(said));
    const row = await attempt(
      `select (select count(*) > 0 from yoke.conversation_search('acme', $1, $2)) as found,
         yoke_private.search_matches(body, yoke_private.search_terms($2)) as matches
       from yoke.messages where id = $3`,
      [forum.user.actor.id, textFrom(query), id],
    );
    await forum.conversations.eraseMessage(id);
    assert.equal(row?.found, row?.matches);
  });
});

t.test("any name is looked for in any text, and is found where it was put", { timeout }, async (t) => {
  const pieces = [..."@aA_.- \n\\([{*+?^$|é北İß", "@a", "***:", "(?i)", "\\1", "{255}"];
  const inputs = fc.tuple(recipes(pieces, 80), recipes(pieces, 500_000));
  await fuzz(t, inputs, { runs: 60 }, async ([name, said]) => {
    const sql = `select yoke_private.mentions(yoke_private.text_body($2 || ' @' || $1 || ' '), $1) as found`;
    assert.equal((await attempt(sql, [textFrom(name) || "a", textFrom(said)])).found, true);
  });
});
