import { readdirSync } from "node:fs";
import { createFolder } from "../support/cli.js";
import { afterTools, lastOf } from "../support/scenario.js";
import { serve } from "../support/server.js";
import { strictModel } from "../support/strict-model.js";
import { until } from "../support/until.js";
import { call, createWorld } from "../support/world.js";

export const anyInput = { description: "A tool", input: { type: "object" } };

/** Calls the tools that the post names, then repeats the last result. */
export const callNamed = (request) =>
  afterTools(request)
    ? `result: ${lastOf(request)}`
    : lastOf(request)
        .replace("A system message:\n", "")
        .split(" ")
        .map((name, index) => call(name, { order: "SECRET-42" }, `call_${index}`));

/** One world for a file's tests, with storage, a server, and a worker whose agent lists `tools` and `stored`. */
export async function createScene(t, { tools = {}, sql, stored = [] } = {}) {
  const world = await createWorld(t);
  if (sql) await world.db.query(sql);
  const folder = createFolder(t);
  const env = { YOKE_STORAGE_DIR: folder, YOKE_MAX_UPLOAD_BYTES: "100000" };
  const model = strictModel(callNamed);
  const config = {
    agents: { agent: { model, tools: [...Object.keys(tools), ...stored] } },
    tools: Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, { ...anyInput, ...tool }])),
  };
  const [worker, server] = [await world.worker(config, { env }), await serve(t, world, { env })];

  /** The names of a tenant's files in storage. */
  function filesOf(tenantId) {
    const prefix = `tenants/${Buffer.from(tenantId).toString("hex")}/`;
    return readdirSync(folder, { recursive: true }).filter((path) => path.startsWith(prefix));
  }
  const blobsOf = (tenantId) => world.db.query("select * from yoke.blobs where tenant_id = $1 order by id", [tenantId]);
  const callIn = ({ id }, status) =>
    until(() => world.db.one("select * from yoke.tool_calls where conversation_id = $1 and status = $2", [id, status]));

  /** Posts, waits until nothing is left to do, and gives the forum's last text. */
  async function finish(forum, words) {
    if (words) await forum.say(words);
    await world.settled();
    return (await forum.texts()).at(-1);
  }
  return { world, db: world.db, env, model, config, worker, server, filesOf, blobsOf, callIn, finish };
}

/** Runs one statement as a member, and gives its rows. */
export async function asMember({ world }, { actor }, sql, values) {
  const connection = await world.db.connect();
  await connection.query("begin");
  await connection.query("select yoke.access_confine($1, $2, 'conversation_get')", [actor.tenantId, actor.id]);
  try {
    return (await connection.query(sql, values)).rows;
  } finally {
    await connection.query("commit");
    await connection.end();
  }
}
