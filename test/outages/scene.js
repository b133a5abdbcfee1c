import { advanceClock } from "../support/clock.js";
import { messageText } from "../support/messages.js";
import { until } from "../support/until.js";
import { createWorld } from "../support/world.js";
import { createCrowd, isAnsweredOnce } from "./crowd.js";

export const httpError = (status, message = "No", headers) => Object.assign(new Error(message), { status, headers });

/** A model function that answers `re: TEXT`, unless `before(text, request)` throws. It keeps the texts in `calls`. */
export function fickleModel(before = () => {}, modelId) {
  const model = async (request) => {
    const text = messageText(request.messages.at(-1));
    model.calls.push(text);
    await before(text, request);
    return { parts: [{ type: "text", text: `re: ${text}` }], usage: { inputTokens: 100, outputTokens: 10 } };
  };
  return Object.assign(model, { calls: [], modelId });
}

/** A world with a crowd of customers, in which time can be hurried. */
export async function createScene(t) {
  const world = await createWorld(t);
  const { db } = world;
  const crowd = createCrowd((sql, params) => db.query(sql, params));

  /** Waits until every turn has ended, or is queued for later. */
  const calm = () =>
    until(async () => {
      const busy = await db.query(
        `select from yoke.backlog where stage in ('ingestion', 'egress') union all
         select from yoke.jobs where turn_id is not null and (status = 'running' or run_at <= yoke_private.clock())`,
      );
      return busy.length === 0;
    });

  /** Moves the clock on, and waits for the workers to do what that makes due. */
  async function pass(interval) {
    await advanceClock(db, interval);
    await db.query("select yoke_private.gates_review(); select yoke_private.wake('processor')");
    await calm();
  }

  /** Lets time pass in steps until `condition` holds, which by default is that nothing is left to do. */
  const hurry = (
    condition = async () => (await db.query("select from yoke.backlog")).length === 0,
    step = "1 second",
  ) => until(async () => (await condition()) || (await pass(step)), { intervalMs: 1, timeoutMs: 90_000 });

  return {
    ...{ world, db, crowd, calm, pass, hurry },
    /** The exchanges that lack their one answer. */
    unanswered: async () => (await crowd.exchanges()).filter((exchange) => !isAnsweredOnce(exchange)),
    turns: () => db.query("select * from yoke.turns order by id"),
    outages: () => db.query("select * from yoke.model_outages"),
  };
}
