const ofForum = async ({ conversations, agents, turns, tools }, { id }) => {
  const branches = await conversations.listBranches(id);
  const monologues = await agents.listMonologues(id);
  return {
    participants: await conversations.listParticipants(id),
    messages: await conversations.transcript(id),
    branches,
    branchMessages: await Promise.all(branches.map((branch) => conversations.transcript(id, { branchId: branch.id }))),
    monologues,
    monologueMessages: await Promise.all(monologues.map((monologue) => conversations.transcript(monologue.id))),
    turns: await turns.list({ conversationId: id }),
    approvals: await tools.listApprovals({ conversationId: id }),
    schedules: await agents.listSchedules(id),
  };
};

/** What the public API shows of each tenant's forums, as JSON. A later release may add fields, and must keep these. */
export async function readContents(yoke, tenantIds) {
  const contents = {};
  for (const tenantId of tenantIds) {
    const tenant = yoke.tenant(tenantId);
    contents[tenantId] = { agents: await tenant.agents.list(), forums: {} };
    for (const forum of await tenant.conversations.list()) {
      contents[tenantId].forums[forum.key] = { ...forum, ...(await ofForum(tenant, forum)) };
    }
  }
  return JSON.parse(JSON.stringify(contents));
}
