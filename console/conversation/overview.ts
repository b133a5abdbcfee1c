import type { Approval, Branch, Conversation, Monologue, RosterEntry, ToolCall, Turn } from "../../src/core/records.js";
import { get, list } from "../data/api.js";
import { shortId } from "../parts/format.js";

/** All that the panes show besides messages. Of turns, calls and approvals it has the latest hundred. */
export async function loadOverview(conversationId: string) {
  const path = `/conversations/${conversationId}`;
  const [conversation, roster, branches, monologues, turns, calls, approvals] = await Promise.all([
    get<Conversation>(path),
    list<RosterEntry>(`${path}/participants`, { includeLeft: true, limit: 1000 }),
    list<Branch>(`${path}/branches`),
    list<Monologue>(`${path}/monologues`),
    list<Turn>("/turns", { conversationId }, 1),
    list<ToolCall>("/tool-calls", { conversationId }, 1),
    list<Approval>("/approvals", { conversationId }, 1),
  ]);
  const names = new Map<string | null, string>(
    roster.items.map(({ id, name, actorId }) => [id, name ?? `Actor ${shortId(actorId)}`]),
  );
  return {
    conversation,
    roster: roster.items,
    branches: branches.items,
    monologues: monologues.items,
    turns: turns.items,
    calls: calls.items,
    approvals: approvals.items,
    nameOf: (participantId: string | null) => names.get(participantId) ?? (participantId ? "…" : "System"),
  };
}

export type Overview = Awaited<ReturnType<typeof loadOverview>>;
