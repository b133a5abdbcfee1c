import type { Conversations } from "../../client/conversations.js";
import { limits, type Part, textOf } from "../../core/body.js";
import { stringifyJson } from "../../core/json.js";
import type { Message } from "../../core/records.js";
import { dim, oneLine, plainText } from "../terminal-text.js";
import type { Forum } from "./forum.js";

const TOOL_LINE_LENGTH = 200;

function toolLine(part: Part): string[] {
  if (part.type === "tool_call") return [`calls ${part.name} ${stringifyJson(part.checkedInput ?? part.input)}`];
  if (part.type === "tool_result") return [`${part.isError ? "error" : "result"} ${stringifyJson(part.output)}`];
  return [];
}

/** Turns what is new in a forum, and the tool calls in its agent's monologue, into lines for a terminal. */
export class Transcript {
  readonly #conversations: Conversations;
  readonly #forum: Forum;
  readonly #lastSeqs = new Map<string, number>();

  constructor(conversations: Conversations, forum: Forum) {
    this.#conversations = conversations;
    this.#forum = forum;
  }

  async newLines(): Promise<string[]> {
    const { conversation, person, agent } = this.#forum;
    // The forum comes first, so that the calls which led to a reply are always read with it.
    const said = await this.#unread(conversation.id, person.actorId);
    // Compaction gives the agent a new monologue, which starts with copies of what has been shown.
    const stint = (await this.#conversations.listParticipants(conversation.id)).find(({ id }) => id === agent.id);
    const thought = stint ? await this.#unread(String(stint.metadata.monologueId), agent.actorId) : [];
    return [...thought.filter(({ sourceMessageId }) => !sourceMessageId), ...said]
      .sort((a, b) => a.createdAt.getTime() - b.createdAt.getTime())
      .flatMap((message) => this.#linesOf(message));
  }

  async #unread(conversationId: string, viewerActorId: string): Promise<Message[]> {
    const afterSeq = this.#lastSeqs.get(conversationId) ?? 0;
    const maxRows = limits.pageRows;
    const page = await this.#conversations.listMessages(conversationId, { viewerActorId, afterSeq, maxRows });
    this.#lastSeqs.set(conversationId, page.at(-1)?.seq ?? afterSeq);
    return page.length < maxRows ? page : [...page, ...(await this.#unread(conversationId, viewerActorId))];
  }

  #linesOf({ inMonologue, authorParticipantId, body }: Message): string[] {
    const { person, agent, agentName } = this.#forum;
    if (inMonologue) {
      return body.parts.flatMap(toolLine).map((line) => dim(`  [monologue] ${oneLine(line, TOOL_LINE_LENGTH)}`));
    }
    if (authorParticipantId === person.id) return [];
    const speaker = authorParticipantId === agent.id ? agentName : authorParticipantId ? "guest" : "system";
    // Further lines are indented, so that text cannot pass for another speaker's.
    return [plainText(`${speaker}> ${textOf(body)}`).replaceAll("\n", "\n  ")];
  }
}
