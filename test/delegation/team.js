import { lastOf } from "../support/scenario.js";
import { strictModel } from "../support/strict-model.js";
import { until } from "../support/until.js";
import { call, createWorld } from "../support/world.js";

export const ask = (name, task = "Look into it", id = `ask_${name}`) => call(`ask_${name}`, { task }, id);

/** The results of the last step, in the order of its calls. */
export function resultsOf({ messages }) {
  const results = messages.slice(messages.findLastIndex(({ role }) => role !== "tool") + 1);
  return results.flatMap(({ body }) => body.parts);
}

const show = ({ output, isError }) =>
  `${isError ? "error: " : ""}${typeof output === "string" ? output : JSON.stringify(output)}`;

/** A script that makes these calls, and then reports their results. */
export const relaying =
  (...calls) =>
  (request) =>
    resultsOf(request).length > 0 ? resultsOf(request).map(show).join(" | ") : calls;

export const answering = (request) => `did ${lastOf(request)}`;

/** A worker with these agents, each of which has a `script`, and a forum with the first of them. */
export async function createTeam(t, scripted, { tools = {}, ...options } = {}) {
  const world = await createWorld(t);
  const { db } = world;
  const agents = Object.fromEntries(
    Object.entries(scripted).map(([name, { script, ...agent }]) => [name, { model: strictModel(script), ...agent }]),
  );
  const worker = await world.worker({ agents, tools }, options);
  const forum = await world.forum({ agents: Object.keys(agents).slice(0, 1) });
  const turnsOf = (name) =>
    db.query(
      `select t.* from yoke.turns t join yoke.actor_instances i on i.actor_id = t.actor_id where i.name = $1
       order by t.id`,
      [name],
    );
  return {
    ...{ world, db, worker, forum, turnsOf },
    tenant: forum.tenant,
    requestsOf: (name) => agents[name].model.requests,
    /** Waits for a turn of this agent to have the status. */
    turnOf: (name, status) => until(async () => (await turnsOf(name)).findLast((turn) => turn.status === status)),
    /** Waits until nothing is left to do, and gives the forum's last text. */
    async outcome() {
      await world.settled();
      return (await forum.texts()).at(-1);
    },
  };
}

export const refund = { description: "Refunds", input: { type: "object" }, approval: true, execute: () => "refunded" };

/** Three agents in a line, of which the last waits for an approval. */
export const line = {
  lead: { script: relaying(ask("middle")), agents: ["middle"] },
  middle: { script: relaying(ask("clerk", "the secret task")), agents: ["clerk"] },
  clerk: { script: relaying(call("refund")), tools: ["refund"] },
};
