import { messageText, strictModel } from "../support/strict-model.js";
import { until } from "../support/until.js";
import { createWorld } from "../support/world.js";

export const notice = "Sorry, something went wrong and I could not answer.";
export const say = (text) => ({ type: "text", text });

/** A request's messages, each as `WHO: TEXT`. */
export const linesOf = ({ messages }) =>
  messages.map((message) => `${message.author ?? message.role}: ${messageText(message)}`);

/** A script that gives these answers in turn, and then the last one for ever. */
export function inTurn(...answers) {
  return () => (answers.length > 1 ? answers.shift() : answers[0]);
}

/**
 * One database for a file's tests. Each opens a scene in it, with a worker that lasts as long as the test, an agent
 * of its own name and a forum. `runs` lists the inputs with which the tool `act` has run.
 */
export async function createStage(t) {
  const world = await createWorld(t);
  const { db } = world;
  let count = 0;

  /** Binds a new SQL hook, whose body is this expression or PL/pgSQL block, until the test ends. */
  async function bind(t, agent, kind, body, options) {
    const handler = `hook_${++count}`;
    const block = /^begin/.test(body) ? body : `begin return ${body}; end`;
    await db.query(
      `create function ${handler}(context jsonb) returns jsonb language plpgsql security definer as $$ ${block} $$`,
    );
    await world.yoke.hooks.define(agent, kind, handler, options);
    t.teardown(() => world.yoke.hooks.drop(agent, kind));
    return `public.${handler}`;
  }

  async function open(t, script, settings, { file, stored, env } = {}) {
    const name = `agent${++count}`;
    const model = strictModel(script);
    const runs = [];
    const tool = { description: "A tool", input: { type: "object" } };
    const execute = (input) => runs.push(input) && "acted";
    const tools = { act: { ...tool, execute }, risky: { ...tool, execute, approval: true }, outside: tool };
    const config = { agents: { [name]: { model, tools: Object.keys(tools), ...settings } }, tools, ...file };
    async function start(other = config, options) {
      const worker = await world.worker(other, { ...(env && { env }), ...options });
      t.teardown(() => worker.stop());
      return worker;
    }
    const worker = await start();
    const forum = await world.forum({ agents: [name], config: stored });
    const { replies, turns } = forum.tenant;

    return {
      ...{ name, model, runs, config, worker, forum, replies, start },
      bind: (kind, body, options) => bind(t, name, kind, body, options),
      held: () => until(async () => (await replies.listHeld({ conversationId: forum.id }))[0]),
      /** Waits until nothing is left to do, and gives what the forum then holds. */
      async texts() {
        await world.settled();
        return forum.texts();
      },
      explain: async ({ id }) => (await turns.explain(id)).map(({ event, detail }) => `${event}: ${detail}`),
      async events(prefix) {
        const sql = "select type from yoke.stream where conversation_id = $1 and type ^@ $2 order by created_at";
        return (await db.query(sql, [forum.id, prefix])).map(({ type }) => type);
      },
    };
  }

  return { world, db, bind, open };
}
