import { createTeam, relaying } from "../delegation/team.js";
import { messageText } from "../support/strict-model.js";
import { call } from "../support/world.js";

export const transfer = (name, note) => call(`transfer_to_${name}`, note === undefined ? {} : { note });
export const saying = (text) => ({ type: "text", text });

/** A prompt, with a line for each message. */
export const linesOf = ({ messages }) =>
  messages.map((message) => `${message.author ?? message.role}: ${messageText(message)}`);

export const answering = ({ context, messages }) => `${context.agent} on ${messageText(messages.at(-1))}`;

/** A forum with triage, which hands everything over to billing. */
export async function createDesk(t, { triage, billing, ...others } = {}, options = {}) {
  const agents = {
    triage: { script: relaying(saying("One moment."), transfer("billing")), handoffs: ["billing"], ...triage },
    billing: { script: answering, ...billing },
    ...others,
  };
  const team = await createTeam(t, agents, options);
  const { db, forum, tenant } = team;
  return {
    ...team,
    /** The names of the agents that are in the forum. */
    present: async () =>
      (await forum.conversations.roster(forum.id)).filter(({ isAgent }) => isAgent).map(({ name }) => name),
    handOver: async (name, options, from = forum.agent.actorId) =>
      tenant.agents.handoff(forum.id, from, (await tenant.agents.create(name)).id, options),
    statuses: async () => (await db.query("select status from yoke.turns order by id")).map(({ status }) => status),
  };
}
