import type { TenantClient } from "../../client/tenant.js";
import { limits } from "../../core/body.js";
import type { Conversation, Participant } from "../../core/records.js";

/** The conversation between the person at the terminal and one agent, or whichever has taken over from it. */
export interface Forum {
  conversation: Conversation;
  person: Participant;
  agentName: string;
}

/** Everything is created by key, so a later run finds the same forum. */
export async function joinForum(tenant: TenantClient, agentName: string, forumName: string): Promise<Forum> {
  const { conversations, agents } = tenant;
  const conversation = await conversations.create({ key: `${forumName} with ${agentName}` });
  const person = await conversations.createActor({ key: "you", metadata: { name: "Developer" } });
  const present = (await conversations.roster(conversation.id, { maxRows: limits.pageRows })).find(
    ({ isAgent }) => isAgent,
  );
  if (!present) await conversations.addParticipant(conversation.id, (await agents.create(agentName)).id);
  return {
    conversation,
    person: await conversations.addParticipant(conversation.id, person.id),
    agentName: present?.name ?? agentName,
  };
}
