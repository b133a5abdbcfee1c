import { createClient, startWorker, textOf } from "../../dist/index.js";
import { createDatabase } from "./database.js";
import { text } from "./messages.js";
import { until } from "./until.js";

export { call, echo, lastText, text } from "./messages.js";

/** A promise with its `resolve` attached, for holding a model or a tool until the test lets it go. */
export function latch() {
  let resolve;
  const promise = new Promise((settle) => {
    resolve = settle;
  });
  return Object.assign(promise, { resolve });
}

/** A database with a client, in which a test starts workers and opens forums. All of it ends with the test. */
export async function createWorld(t, databaseOptions) {
  const db = await createDatabase(t, databaseOptions);
  const yoke = createClient({ databaseUrl: db.url });
  t.teardown(() => yoke.close());
  const logs = [];
  const record = (level) => (fields, message) => logs.push({ level, message, ...fields });
  const logger = { debug: record("debug"), info: record("info"), warn: record("warn"), error: record("error") };

  /** Waits until no copy and no turn is left to do. A turn that is `waiting` counts as done. */
  const settled = () => until(async () => (await db.query("select from yoke.backlog")).length === 0);

  async function worker(config, options) {
    const running = await startWorker({ databaseUrl: db.url, config, logger, shutdownGraceMs: 0, env: {}, ...options });
    t.teardown(() => running.stop());
    return running;
  }

  /** A forum with one person, Ada, and the named agents. */
  async function forum({ tenantId = "acme", agents = ["agent"], config, stintMetadata } = {}) {
    const tenant = yoke.tenant(tenantId);
    const { conversations } = tenant;
    const { id } = await conversations.create();

    async function join(name) {
      const actor = await conversations.createActor({ key: name, metadata: { name } });
      const stint = await conversations.addParticipant(id, actor.id);
      const say = (body, options) =>
        conversations.postMessage(id, typeof body === "string" ? text(body) : body, {
          authorParticipantId: stint.id,
          ...options,
        });
      return { actor, stint, say };
    }

    const user = await join("Ada");
    const stints = [];
    for (const name of agents) {
      const actor = await tenant.agents.create(name, config);
      stints.push(await conversations.addParticipant(id, actor.id, { metadata: stintMetadata }));
    }
    const messages = (branchId) =>
      conversations.listMessages(id, { viewerActorId: user.actor.id, branchId, maxRows: 1000 });
    const texts = async (branchId) => (await messages(branchId)).map(({ body }) => textOf(body));
    const turns = () => db.query("select * from yoke.turns where conversation_id = $1 order by id", [id]);

    return {
      ...{ id, tenantId, tenant, conversations, user, stints, join, messages, texts, turns },
      agent: stints[0],
      say: user.say,
      /** The rows of an agent's current monologue on the main timeline. */
      monologue: (stint = stints[0]) =>
        db.query(
          `select m.* from yoke.messages m join yoke.participants p on m.conversation_id = (p.metadata ->> 'monologueId')::uuid
           where p.id = $1 order by m.seq`,
          [stint.id],
        ),
      /** Posts, and gives the next message that someone else writes. */
      async ask(body, options) {
        const posted = await user.say(body, options);
        const watching = { viewerActorId: user.actor.id, afterSeq: posted.seq, branchId: options?.branchId };
        for await (const message of conversations.watch(id, { ...watching, signal: AbortSignal.timeout(30_000) })) {
          if (message.authorParticipantId !== user.stint.id) return textOf(message.body);
        }
        throw new Error("No answer came");
      },
      turnWith: (status) => until(async () => (await turns()).find((turn) => turn.status === status)),
    };
  }

  return { db, yoke, logs, logger, worker, forum, settled };
}
