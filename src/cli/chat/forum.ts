import type { TenantClient } from "../../client/tenant.js";
import type { Conversation, Participant } from "../../core/records.js";

/** The conversation between the person at the terminal and one agent. */
export interface Forum {
  conversation: Conversation;
  person: Participant;
  agent: Participant;
  agentName: string;
}

/** Everything is created by key, so a later run finds the same forum. */
export async function joinForum(tenant: TenantClient, agentName: string, forumName: string): Promise<Forum> {
  const { conversations, agents } = tenant;
  const conversation = await conversations.create({ key: `${forumName} with ${agentName}` });
  const person = await conversations.createActor({ key: "you", metadata: { name: "Developer" } });
  const agent = await agents.create(agentName);
  return {
    conversation,
    person: await conversations.addParticipant(conversation.id, person.id),
    agent: await conversations.addParticipant(conversation.id, agent.id),
    agentName,
  };
}
