// npm run schema -- watch|commit|uncommit|…: graphile-migrate on a server of its own, which lasts for one command.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { withConnection } from "../dist/db/connections/with-connection.js";
import { disposableSettings, startCluster } from "../test/support/cluster.js";
import { urlWith } from "../test/support/database.js";

const cli = createRequire(import.meta.url).resolve("graphile-migrate/dist/cli.js");
const cluster = await startCluster(null, { settings: disposableSettings });
const env = {
  ...process.env,
  ROOT_DATABASE_URL: cluster.url,
  DATABASE_URL: urlWith(cluster.url, { pathname: "yoke" }),
  SHADOW_DATABASE_URL: urlWith(cluster.url, { pathname: "yoke_shadow" }),
};

async function graphileMigrate(...args) {
  const [code] = await once(spawn(process.execPath, [cli, ...args], { env, stdio: "inherit" }), "exit");
  return code ?? 1;
}

// Ctrl-C reaches graphile-migrate too. Outlive it, to remove the server.
process.on("SIGINT", () => {});
try {
  await withConnection(cluster.url, async (admin) => {
    await admin.query("create database yoke");
    await admin.query("create database yoke_shadow");
  });
  console.error(`Connect with: psql ${env.DATABASE_URL}`);
  process.exitCode = (await graphileMigrate("migrate")) || (await graphileMigrate(...process.argv.slice(2)));
} finally {
  await cluster.stop();
}
