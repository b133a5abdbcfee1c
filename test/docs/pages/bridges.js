import { startServer } from "../../../dist/index.js";
import { startFaultyServer } from "../../support/faulty-server.js";
import { until } from "../../support/until.js";
import { newSecret, startWebhookReceiver } from "../../support/webhook-receiver.js";
import { echo } from "../../support/world.js";

const shapeOf = (value) =>
  JSON.parse(JSON.stringify(value), (_, field) => (field !== null && typeof field === "object" ? field : "value"));

export default async function (t, { world, code, sql, psql, write, startWorker, forum: openForum }) {
  const forum = await openForum({ config: { model: "demo" } });

  await psql("create table search_index (message_id uuid, body jsonb)");
  await sql("stream_subscribe(");
  const posted = await forum.say("Hello");
  await sql("stream_subscribe(");
  t.equal(await psql("select message_id from search_index"), posted.id, "the pull took the post");

  const secret = newSecret();
  const crm = await startWebhookReceiver(t, secret);
  crm.fault = () => ({ status: 410 });
  const config = code("webhookBridge({", { "https://crm.example.com": crm.url });
  const worker = startWorker(config, { CRM_WEBHOOK_SECRET: secret });
  const failed = await until(() => world.db.one("select id from yoke.deliveries where status = 'failed'"));
  crm.fault = undefined;
  t.match(await sql("delivery_retry(", { "DELIVERY-ID": failed.id }), `${failed.id}|crm|`);
  const { id: _, ...event } = await until(() => crm.received[0]);
  t.same(shapeOf(event), shapeOf(JSON.parse(code('"eventId"'))), "a request has the fields shown");
  worker.child.kill();
  await worker.exited;

  const service = await startFaultyServer(t, () => ({ body: "reply-1" }));
  const bridge = `${code("export const chat", { "https://chat.example.com": service.url })}
    const readSignedEvent = (request: Request) =>
      request.json() as Promise<{ id: string; at: number; thread: string; user: string; text: string }>;`;
  const bridges = await import(write("chat.ts", bridge).replace(/ts$/, "js"));
  await forum.tenant.agents.create("support", {});
  await world.worker({ agents: { support: { model: echo } }, bridges: { ...bridges } });
  const server = await startServer({ databaseUrl: world.db.url, port: 0, bridges: { ...bridges } });
  t.teardown(() => server.stop());
  const body = JSON.stringify({ id: "1", at: 1, thread: "t1", user: "u1", text: "Hi" });
  await fetch(`${server.url}/bridges/chat`, { method: "POST", body });
  t.match(
    await until(() => service.requests[0]),
    { path: "/threads/t1", body: "re: Hi" },
    "the bridge works both ways",
  );
}
