import type { Conversations } from "../../client/conversations.js";
import { limits, type Part, textOf } from "../../core/body.js";
import { stringifyJson } from "../../core/json.js";
import type { Message, RosterEntry } from "../../core/records.js";
import { dim, oneLine, plainText } from "../terminal-text.js";
import type { Forum } from "./forum.js";

const TOOL_LINE_LENGTH = 200;

function toolLine(part: Part): string[] {
  if (part.type === "tool_call") return [`calls ${part.name} ${stringifyJson(part.checkedInput ?? part.input)}`];
  if (part.type === "tool_result") return [`${part.isError ? "error" : "result"} ${stringifyJson(part.output)}`];
  return [];
}

/** Turns what is new in a forum, and the tool calls in its agents' monologues, into lines for a terminal. */
export class Transcript {
  readonly #conversations: Conversations;
  readonly #forum: Forum;
  readonly #lastSeqs = new Map<string, number>();

  constructor(conversations: Conversations, forum: Forum) {
    this.#conversations = conversations;
    this.#forum = forum;
  }

  async newLines(): Promise<string[]> {
    const { conversation, person } = this.#forum;
    // The forum comes first, so that the calls which led to a reply are always read with it.
    const said = await this.#unread(conversation.id, person.actorId);
    // After a hand-over, the agent that left may have lines yet to be shown.
    const roster = await this.#conversations.roster(conversation.id, { includeLeft: true, maxRows: limits.pageRows });
    const agents = roster.filter(({ isAgent }) => isAgent);
    const thought: Message[] = [];
    for (const { metadata, actorId } of agents) {
      thought.push(...(await this.#unread(String(metadata.monologueId), actorId)));
    }
    // Compaction gives an agent a new monologue, which starts with copies of what has been shown.
    return [...thought.filter(({ sourceMessageId }) => !sourceMessageId), ...said]
      .sort((a, b) => a.createdAt.getTime() - b.createdAt.getTime())
      .flatMap((message) => this.#linesOf(message, agents));
  }

  async #unread(conversationId: string, viewerActorId: string): Promise<Message[]> {
    const afterSeq = this.#lastSeqs.get(conversationId) ?? 0;
    const maxRows = limits.pageRows;
    const page = await this.#conversations.listMessages(conversationId, { viewerActorId, afterSeq, maxRows });
    this.#lastSeqs.set(conversationId, page.at(-1)?.seq ?? afterSeq);
    return page.length < maxRows ? page : [...page, ...(await this.#unread(conversationId, viewerActorId))];
  }

  #linesOf({ inMonologue, authorParticipantId, body }: Message, agents: RosterEntry[]): string[] {
    const { person } = this.#forum;
    if (inMonologue) {
      return body.parts.flatMap(toolLine).map((line) => dim(`  [monologue] ${oneLine(line, TOOL_LINE_LENGTH)}`));
    }
    if (authorParticipantId === person.id) return [];
    const speaker =
      agents.find(({ id }) => id === authorParticipantId)?.name ?? (authorParticipantId ? "guest" : "system");
    // Further lines are indented, so that text cannot pass for another speaker's.
    return [plainText(`${speaker}> ${textOf(body)}`).replaceAll("\n", "\n  ")];
  }
}
