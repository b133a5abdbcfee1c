import { addWorkInProgress, populate, startAgents } from "../sql/access-fixture.js";
import { createFolder } from "../support/cli.js";
import { serve } from "../support/server.js";
import { createWorld } from "../support/world.js";

/** A server for the tenant `acme`, which has a row of every kind. `samples` names them, and no rate is limited. */
export async function startApi(t) {
  const world = await createWorld(t);
  const worker = await startAgents(world);
  const acme = await populate(world, "acme");
  await worker.stop();
  await addWorkInProgress(world, acme);
  // The fixture parks its failed copy until infinity, which Yoke itself never does.
  await world.db.query("update yoke_private.outbox set retry_at = now() where retry_at is not null");
  for (const { name } of await world.yoke.limits.list()) await world.yoke.limits.set(name, 2 ** 30);

  const server = await serve(t, world, { env: { YOKE_STORAGE_DIR: createFolder(t) } });
  const callers = { key: server.api, token: await server.asActor(acme.ada.stint.actor_id) };
  const blob = await (await callers.token.fetch("/blobs", { method: "POST", body: "hello" })).json();
  const document = await (await fetch(`${server.url}/openapi.json`)).json();
  return { server, callers, document, logs: world.logs, samples: { ...acme.samples, blob_id: blob.id } };
}
