import { echo } from "../../support/world.js";

export default async function (t, { world, code, psql, node, withClient }) {
  await world.worker({ agents: { support: { model: echo } } });
  t.equal(await node(code("conversations.watch(")), "re: Where is my order?\n");

  await psql("create table orders as select 1042 as id, 'sent' as status");
  await withClient(`
    import pg from "pg";
    const db = new pg.Client(process.env.DATABASE_URL);
    await db.connect();
    const forum = await yoke.tenant("acme").conversations.create();
    const [orderId, body] = [1042, { parts: [{ type: "text" as const, text: "It is lost" }] }];
    ${code('db.query("begin")')}
    await db.end();`);
  t.equal(
    await psql("select status from orders o join yoke.messages m on m.xmin = o.xmin"),
    "lost",
    "one transaction wrote the order and the post",
  );
}
