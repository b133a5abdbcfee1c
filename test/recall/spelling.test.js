import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import t from "tap";
import { withConnection } from "../../dist/db/connections/with-connection.js";
import { createClient, migrate, textOf } from "../../dist/index.js";
import { checkout } from "../support/cli.js";
import { createDatabase, serverUrl, urlWith } from "../support/database.js";
import { postgresBin } from "../support/programs.js";
import { createWorld, echo, text } from "../support/world.js";

t.setTimeout(180_000);
const spellings = [
  ["café", "a café here".normalize("NFD")],
  ["thé".normalize("NFD"), "green thé"],
  ["AB123", "order ＡＢ１２３"],
  ["οδος", "ΟΔΟΣ 5"],
  ["ΚΟΣΜΟΣ", "ο κόσμος"],
  ["devolucao", "a devolução"],
  ["환불", "환불을 원합니다"],
  ["배송", "배송이 늦어요".normalize("NFD")],
  ["คืนเงิน", "ฉันต้องการขอคืนเงินค่ะ"],
  ["привет", "Привет, мир"],
  ["invoice", "INVOICE due"],
  ["LIMIT", "no limits"],
  ["isik", "IŞIK"],
  ["istanbul", "İstanbul"],
  ["STRASSE", "die Straße"],
  ["lodz", "Łódź"],
  ["ガイド", "ｶﾞｲﾄﾞです"],
  ["كتاب", "كِتَاب"],
  ["4071", "رقم ٤٠٧١"],
  ["שלום", "שָׁלוֹם"],
  ["hyphenation", "hyphen\u00adation"],
  ["acme", "Acme™ rocks"],
  ["काम", "मेरा काम।"],
];
const nearMisses = ["교환 불가", "カイト", "कम"];

const mentions = [
  ["Ren", "hi @Ren!", true],
  ["Ren", "hi @Renée", false],
  ["Ren", "hi @Renée".normalize("NFD"), false],
  ["Ren", "@Renя", false],
  ["Ren", "josé@ren", false],
  ["Ren", "@ren.élan @ren-x @ren_2 @@ren", false],
  ["Ren", "@Renée and «@Ren».", true],
  ["Ren", "＠Ｒｅｎ，你好", true],
  ["Ren", "请问@ren你好", true],
  ["Ren", "\u0001", false],
  ["Renée", "@RENEE", true],
  ["Renée", "@Renée…".normalize("NFD"), true],
  ["Иван", "@ИВАН, привет", true],
  ["Иван", "@Иванов", false],
  ["राम", "@रामा", false],
  ["민수", "@민수님", true],
  ["billing", "@BILLING", true],
  ["a+b (🤖)", "@A+B (🤖) go", true],
  ["🤖", "@ you", false],
];

async function checkFinding(t, conversations, viewerActorId) {
  for (const [query, said] of spellings) {
    const texts = (messages) => messages.map(({ body }) => textOf(body));
    t.same(texts(await conversations.search(query, { viewerActorId })), [said], `search: ${query}`);
    t.same(texts(await conversations.recall(query, { viewerActorId, maxRows: 1 })), [said], `recall: ${query}`);
  }
}

for (const [locale, options, lowered] of [
  ["C", "locale 'C'", "iП"],
  ["Turkish", "locale 'C' locale_provider icu icu_locale 'tr-TR'", "ıп"],
]) {
  t.test(`in a database with the locale ${locale}`, async (t) => {
    const { url, name } = await createDatabase(t, { migrated: false });
    await withConnection(await serverUrl(), async (admin) => {
      await admin.query(`drop database ${name}`);
      await admin.query(`create database ${name} template template0 encoding 'UTF8' ${options}`);
    });
    const databaseUrl = urlWith(url, { pathname: name });
    const one = async (sql, values) => (await withConnection(databaseUrl, (db) => db.query(sql, values))).rows[0];
    t.same(await one("select lower('IП')"), { lower: lowered }, "which has its own idea of case");
    await migrate({ databaseUrl });
    const yoke = createClient({ databaseUrl });
    t.teardown(() => yoke.close());

    await t.test("a word is found however it is spelt", async (t) => {
      const { conversations } = yoke.tenant("acme");
      const [forum, ada] = [await conversations.create(), await conversations.createActor()];
      const { id: authorParticipantId } = await conversations.addParticipant(forum.id, ada.id);
      for (const said of [...spellings.map(([, said]) => said), ...nearMisses]) {
        await conversations.postMessage(forum.id, text(said), { authorParticipantId });
      }
      await checkFinding(t, conversations, ada.id);
    });

    await t.test("a mention ends where the name does", async (t) => {
      for (const [name, said, expected] of mentions) {
        t.same(await one("select yoke_private.mentions($1, $2)", [text(said), name]), { mentions: expected }, said);
      }
    });
  });
}

t.test("an agent named Ren answers its own name, and not Renée's", async (t) => {
  const world = await createWorld(t);
  await world.worker({ agents: { Ren: { model: echo, respond: "mention" } } });
  const forum = await world.forum({ agents: ["Ren"] });
  await forum.say("@Renée, lunch?");
  await world.settled();
  t.same(await forum.turns(), []);
  t.match(await forum.ask("＠ｒｅｎ lunch?"), /lunch/);

  await t.test("a post of nothing but marks is folded in linear time", async (t) => {
    const db = await world.db.connect();
    await db.query("set statement_timeout = '20s'");
    for (const marks of ["\u0301\u0316", "\u0e48\u0e38"]) {
      await t.resolves(db.query("select yoke_private.search_vector('a' || repeat($1, 150000))", [marks]));
    }
  });
});

t.test("messages that 0.1.0 stored are found the same way", async (t) => {
  const { db, yoke } = await createWorld(t, { migrated: false });
  const dump = join(checkout, "test/releases/0.1.0.sql");
  await promisify(execFile)(join(postgresBin(), "psql"), ["-Xq1", "-v", "ON_ERROR_STOP=1", "-f", dump, db.url]);
  const stint =
    await db.one(`select p.* from yoke.conversation_create('old') c, yoke.conversation_create_actor('old') a,
    yoke.conversation_add_participant('old', c.id, a.id) p`);
  for (const [, said] of spellings) {
    await db.query("select yoke.conversation_post_message('old', $1, $2, $3)", [
      stint.conversation_id,
      stint.id,
      text(said),
    ]);
  }
  t.same(await db.query("select from yoke.conversation_search('old', $1, 'devolucao')", [stint.actor_id]), []);
  await migrate({ databaseUrl: db.url });
  await checkFinding(t, yoke.tenant("old").conversations, stint.actor_id);
});
