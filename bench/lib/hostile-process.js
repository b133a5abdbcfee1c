// The misbehaving tenant's client. It takes orders from hostile.js, and answers each when it is carried out.
import { on, setMaxListeners } from "node:events";
import pg from "pg";
import { openApiTenant } from "../../test/fairness/api-tenant.js";
import { misbehaviours } from "../../test/fairness/misbehaviours.js";

const pool = new pg.Pool({ connectionString: process.argv[2], application_name: "bench" });
const query = async (text, values) => (await pool.query(text, values)).rows;
let serverUrl;
const tenant = await openApiTenant({ tenantId: "hostile", query, serverUrl: () => serverUrl });
const acts = new Map();
let over;
let acting;

const orders = {
  async prepare({ names }) {
    for (const name of names) acts.set(name, await misbehaviours[name](tenant));
    await pool.end();
  },
  start({ names, url }) {
    serverUrl = url;
    over = new AbortController();
    setMaxListeners(0, over.signal);
    tenant.statuses.clear();
    acting = Promise.all(names.map((name) => acts.get(name)(over.signal)));
  },
  async stop() {
    over.abort();
    await acting;
    return [...tenant.statuses];
  },
};

process.on("disconnect", () => process.exit());
for await (const [{ order, ...details }] of on(process, "message")) process.send((await orders[order](details)) ?? []);
