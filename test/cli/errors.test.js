import { writeFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { withConnection } from "../../dist/db/connections/with-connection.js";
import { createFolder, runYoke } from "../support/cli.js";
import { freePort, startCluster } from "../support/cluster.js";
import { createDatabase, createRole, serverUrl, urlWith } from "../support/database.js";

const closed = `postgres://app:hunter2@127.0.0.1:${await freePort()}/app`;

async function refuses(t, args, { files, env }, cause) {
  const { code, stdout, stderr } = await runYoke(t, args, { cwd: createFolder(t, files), env });
  t.match(stderr, /^error: [^\n]+\n$/, "one line");
  t.match(stderr, cause);
  t.notMatch(stderr, /hunter2/);
  t.same([code, stdout], [1, ""]);
}

const withConfig = (source) => ({ env: { DATABASE_URL: closed }, files: { "yoke.config.ts": source } });
const withAgent = (agent) => withConfig(`export default { agents: { support: ${agent} } }`);

for (const [name, args, setting, cause] of [
  ["no database URL", ["migrate"], {}, /set DATABASE_URL.*--database-url/],
  ["an unreachable database", ["worker"], { env: { DATABASE_URL: closed } }, /Cannot reach PostgreSQL at 127\.0\.0\.1/],
  [
    "a URL for something else",
    ["status"],
    { env: { DATABASE_URL: "mysql://app:hunter2@127.0.0.1/app" } },
    /DATABASE_URL must/,
  ],
  ["an empty flag", ["migrate", "--database-url", ""], { env: { DATABASE_URL: closed } }, /--database-url must be/],
  ["a flag that is not a number", ["worker", "--concurrency", "1e3"], {}, /--concurrency must be a whole number/],
  [
    "a port out of range in .env",
    ["worker"],
    { files: { ".env": "YOKE_METRICS_PORT=70000" } },
    /YOKE_METRICS_PORT must/,
  ],
  ["a folder without PostgreSQL", ["dev"], { env: { YOKE_PG_BIN: "." } }, /not in \.: set YOKE_PG_BIN/],
  ["a missing config file", ["dev", "--config", "absent.ts"], {}, /no config file absent\.ts/],
  ["two config files", ["dev"], { files: { "yoke.config.ts": "", "yoke.config.js": "" } }, /remove one/],
  [
    "a syntax error",
    ["worker"],
    withConfig("export default {\n  agents: {,}\n}"),
    /could not be loaded.*yoke\.config\.ts:2/,
  ],
  ["no default export", ["worker"], withConfig("export const agents = {}"), /no default export/],
  ["a misspelt key", ["worker"], withAgent('{ modle: "demo" }'), /agents\.support\.modle/],
  ["a missing API key", ["worker"], withAgent('{ model: "anthropic:some-model" }'), /needs ANTHROPIC_API_KEY/],
  ["a model with no provider", ["worker"], withAgent('{ model: "gpt-4o" }'), /agents\.support\.model: Unknown model/],
  ["an unknown agent", ["dev", "--agent", "sales"], withAgent('{ model: "demo" }'), /--agent must be.*support/],
  ["init over an existing config", ["init"], { files: { "yoke.config.mjs": "" } }, /yoke\.config\.mjs already exists/],
]) {
  t.test(`${name} gets one line`, (t) => refuses(t, args, setting, cause));
}

t.test("an unmigrated database gets one line", async (t) => {
  const env = { DATABASE_URL: (await createDatabase(t, { migrated: false })).url };
  for (const command of ["worker", "status"]) await refuses(t, [command], { env }, /run `yoke migrate`/);
});

t.test("a role with too little access is told what its command needs", async (t) => {
  const role = await createRole(t);
  const db = await createDatabase(t);
  const env = { DATABASE_URL: role.urlFor(db) };
  const needsOwner = new RegExp(`must connect as ".+", the role that ran .* not as "${role.name}"`);
  await refuses(t, ["serve", "--port", "0"], { env }, /access_grant\('ROLE', 'app'\)/);
  await refuses(t, ["worker"], { env }, needsOwner);

  await db.query("select yoke.access_grant($1, 'app')", [role.name]);
  t.match(await runYoke(t, ["status"], { env }), { code: 0 });
  await refuses(t, ["worker"], { env }, needsOwner);
});

t.test("a failure to connect names its cause, and never the password", async (t) => {
  const cluster = await startCluster(t);
  writeFileSync(join(cluster.dataDir, "pg_hba.conf"), "host all all 127.0.0.1/32 scram-sha-256\n");
  await cluster.restart();
  for (const [url, cause] of [
    [urlWith(cluster.url, { password: "hunter2" }), /refused the password of user "postgres"/],
    [cluster.url, /refused the password/],
    [urlWith(await serverUrl(), { pathname: "yoke_absent" }), /no database "yoke_absent"/],
    [`${closed}?sslrootcert=absent.pem`, /cannot be used.*absent\.pem/],
    ["postgres://localhost:12/hunter2@127.0.0.1/app", /not valid.*percent-encoded/],
    ["hunter2", /not valid/],
  ]) {
    const error = await withConnection(url, async () => {}).catch((error) => error);
    t.match(error, { name: "SetupError", message: cause });
    t.notMatch(error.message, /hunter2|\n/);
  }
});

t.test(".env is read as people save it, and the environment and flags win over it", async (t) => {
  const db = await createDatabase(t);
  const saved = `\uFEFFexport DATABASE_URL = "${db.url}" # local\r\n\r\n# Logs\r\nYOKE_LOG_LEVEL='WARN'\r\nYOKE_CONCURRENCY=\r\n`;
  const cwd = createFolder(t, { ".env": saved });
  const env = { DATABASE_URL: closed };
  t.match(await runYoke(t, ["status"], { cwd }), { code: 0, stderr: /^$/ });
  t.match(await runYoke(t, ["status"], { cwd, env }), { code: 1, stderr: /Cannot reach/ });
  t.match(await runYoke(t, ["status", "--database-url", db.url], { cwd, env }), { code: 0 });
});
