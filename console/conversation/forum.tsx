import type { Branch } from "../../src/core/records.js";
import { post } from "../data/api.js";
import { useLive } from "../data/live.js";
import { conversationLink } from "../data/place.js";
import { type Entry, useTranscript } from "../data/transcript.js";
import { ActionButton } from "../parts/action-button.js";
import { Time } from "../parts/format.js";
import { Badge, Empty } from "../parts/states.js";
import { Composer } from "./composer.js";
import { Content } from "./content.js";
import { Log } from "./log.js";
import type { Overview } from "./overview.js";

interface ForumProps {
  overview: Overview;
  branchId?: string;
  /** The monologue message that is being pointed out. */
  sourceId?: string;
  showSource(messageId: string): Promise<void>;
}

const relationWords = { reply: "replies to", edit: "edits", reaction: "reacts to", mirror: "mirrors" };

async function fork({ id, conversationId }: Entry): Promise<void> {
  const branch = await post<Branch>(`/conversations/${conversationId}/branches`, { forkedFromMessageId: id });
  location.hash = conversationLink(conversationId, branch.id);
}

export function ForumPane({ overview: { conversation, roster, nameOf }, branchId, sourceId, showSource }: ForumProps) {
  const transcript = useTranscript(conversation.id, branchId);
  const messages = transcript.data?.messages ?? [];
  const drafts = useLive(conversation.id, branchId, transcript);
  const agents = new Set<string | null>(roster.filter(({ isAgent }) => isAgent).map(({ id }) => id));

  function entry(message: Entry) {
    const { id, seq, authorParticipantId, sourceMessageId, relations } = message;
    return (
      <article key={id} class={sourceId && sourceId === sourceMessageId ? "message is-source" : "message"}>
        <header class="row">
          <strong class={agents.has(authorParticipantId) ? "agent" : undefined}>{nameOf(authorParticipantId)}</strong>
          <span class="note grow">
            #{seq} · <Time at={message.createdAt} />
            {relations.map(({ relationType, targetMessageId }) => {
              const target = messages.find((other) => other.id === targetMessageId);
              return ` · ${relationWords[relationType]} ${target ? `#${target.seq}` : "another message"}`;
            })}
          </span>
          <ActionButton label="Branch" kind="link on-hover" work={() => fork(message)} />
          {sourceMessageId && <ActionButton label="Source" kind="link" work={() => showSource(sourceMessageId)} />}
        </header>
        <Content message={message} />
      </article>
    );
  }

  return (
    <section class="pane forum-pane">
      <header class="row">
        <h2>Forum</h2>
        <span class="note">What participants see</span>
      </header>
      <Log
        label="Forum"
        transcript={transcript}
        empty={<Empty title="Nothing has been said">Write the first message.</Empty>}
      >
        {messages.map(entry)}
        {drafts.map(({ id, participantId, text }) => (
          <article key={id} class="message draft" aria-busy>
            <header class="row">
              <strong class="agent">{nameOf(participantId)}</strong>
              <Badge status="running" label="writing" />
            </header>
            <p class="text" dir="auto">
              {text}
            </p>
          </article>
        ))}
      </Log>
      <Composer conversationId={conversation.id} branchId={branchId} />
    </section>
  );
}
