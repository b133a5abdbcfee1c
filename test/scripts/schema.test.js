import { execFile } from "node:child_process";
import { cpSync, readdirSync, readFileSync, readlinkSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import t from "tap";
import { migrationSql } from "../../dist/db/schema/migrate.js";
import { sourceSql } from "../../scripts/sql-source.js";
import { checkout, createFolder } from "../support/cli.js";
import { createDatabase } from "../support/database.js";
import { dumpSchema } from "../support/schema-dump.js";

t.test("the committed migrations build exactly the schema in sql/", async (t) => {
  const [committed, source] = [await createDatabase(t), await createDatabase(t, { migrated: false })];
  await source.query(migrationSql([{ name: "source", hash: "source", sql: await sourceSql() }]));
  t.equal(await dumpSchema(committed.url), await dumpSchema(source.url));
});

const sqlFiles = readdirSync(join(checkout, "sql"), { recursive: true }).filter((file) => file.endsWith(".sql"));
const readSql = (file) => readFileSync(join(checkout, "sql", file), "utf8");
const linesWhere = (isWrong, files = sqlFiles) =>
  files.flatMap((file) =>
    readSql(file)
      .split("\n")
      .flatMap((line, index) => (isWrong(line) ? [`${file}:${index + 1}`] : [])),
  );

t.test("each folder of sql/ names exactly its own files", async (t) => {
  for (const folder of readdirSync(join(checkout, "sql"))) {
    const index = `${folder}/index.sql`;
    const included = [...readSql(index).matchAll(/^--!include (\S+)$/gm)].map(([, file]) => file);
    t.same([...included, index].sort(), sqlFiles.filter((file) => file.startsWith(`${folder}/`)).sort(), folder);
  }
});

// The formatter breaks no comment or string.
t.test("no line of sql/ or src/ passes 120 columns", async (t) => {
  const source = readdirSync(join(checkout, "src"), { recursive: true }).filter((file) => file.endsWith(".ts"));
  t.same(
    linesWhere((line) => line.length > 120, [...sqlFiles, ...source.map((file) => `../src/${file}`)]),
    [],
  );
});

t.test("sql/ is ASCII, so that a database in another encoding gets as far as being told so", async (t) => {
  t.same(
    linesWhere((line) => /[^ -~]/.test(line)),
    [],
  );
});

t.test("sql/ reads the time only from its own clock", async (t) => {
  const serverClock = /(?<!yoke_private\.)\bnow\(|_timestamp\(\)|\bcurrent_(date|time|timestamp)\b|\blocaltime/;
  // Graphile Worker stamps its own rows.
  const own = sqlFiles.filter((file) => !["support/clock.sql", "workers/jobs_recover.sql"].includes(file));
  t.same(
    linesWhere((line) => serverClock.test(line), own),
    [],
  );
});

t.test("graphile-migrate watches, commits and uncommits a change that includes a file of sql/", async (t) => {
  const change = "--!include answer.sql\n";
  const cwd = createFolder(t, {
    "current.sql": change,
    "sql/answer.sql": "create or replace function yoke.answer() returns int language sql return 42;\n",
  });
  for (const path of [".gmrc", "migrations"]) {
    cpSync(join(checkout, path), join(cwd, path), { recursive: true, verbatimSymlinks: true });
  }
  symlinkSync(join(checkout, "scripts"), join(cwd, "scripts"));
  const schema = (...args) => promisify(execFile)(process.execPath, ["scripts/schema.js", ...args], { cwd });
  const committed = () => readdirSync(join(cwd, "migrations/committed"));
  const before = committed();

  t.match((await schema("watch", "--once")).stdout, /Running current\.sql.*Finished/s);

  await schema("commit", "--message", "Add an answer");
  const added = committed().at(-1);
  t.match(added, /^\d{6}-add-an-answer\.sql$/);
  t.match(readFileSync(join(cwd, "migrations/committed", added), "utf8"), "return 42");

  await schema("uncommit");
  t.same(committed(), before);
  t.match(readFileSync(join(cwd, "current.sql"), "utf8"), change);
  t.equal(readlinkSync(join(cwd, "migrations/current.sql")), "../current.sql");
});
