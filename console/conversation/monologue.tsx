import { Fragment } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Monologue } from "../../src/core/records.js";
import type { Wire } from "../data/api.js";
import { useLive } from "../data/live.js";
import { refresh } from "../data/resource.js";
import { type Entry, useTranscript } from "../data/transcript.js";
import { facts } from "../parts/format.js";
import { Empty } from "../parts/states.js";
import { isLive, TurnSummary } from "../parts/turn-summary.js";
import { Log } from "./log.js";
import { MonologueEntry } from "./monologue-entry.js";
import type { Overview } from "./overview.js";

interface PaneProps {
  overview: Overview;
  branchId?: string;
  /** The message to point out. It decides which monologue is shown. */
  source?: Entry;
  clearSource(): void;
}

export function MonologuePane({ overview, branchId, source, clearSource }: PaneProps) {
  const [chosenId, setChosenId] = useState<string>();
  const choices = overview.monologues.filter(
    (monologue) => monologue.branchId === (branchId ?? null) || monologue.id === source?.conversationId,
  );
  const shown =
    choices.find(({ id }) => id === (source?.conversationId ?? chosenId)) ??
    choices.find(({ state }) => state === "active") ??
    choices[0];
  const label = ({ forumParticipantId, generation, state }: Wire<Monologue>) =>
    facts(
      overview.nameOf(forumParticipantId),
      generation > 0 && `after summary ${generation}`,
      state !== "active" && state,
    );
  return (
    <section class="pane monologue-pane">
      <header class="row">
        <h2>Monologue</h2>
        {choices.length > 1 ? (
          <select
            aria-label="Monologue"
            value={shown?.id}
            onChange={(event) => {
              setChosenId(event.currentTarget.value);
              clearSource();
            }}
          >
            {choices.map((monologue) => (
              <option key={monologue.id} value={monologue.id}>
                {label(monologue)}
              </option>
            ))}
          </select>
        ) : (
          <span class="note">{shown && `Private to ${label(shown)}`}</span>
        )}
      </header>
      {shown ? (
        <MonologueLog key={shown.id} overview={overview} monologue={shown} source={source} />
      ) : (
        <Empty title="No monologue">
          {branchId
            ? "An agent gets one for this branch with the first post to it."
            : "No agent has joined this forum."}
        </Empty>
      )}
    </section>
  );
}

function MonologueLog({
  overview,
  monologue,
  source,
}: Pick<PaneProps, "overview" | "source"> & { monologue: Wire<Monologue> }) {
  const transcript = useTranscript(monologue.id, undefined, source?.seq);
  useLive(monologue.id, undefined, transcript);
  useEffect(() => source && refresh(), [source]);
  const messages = transcript.data?.messages ?? [];

  // A turn's summary follows its last message. One that is under way, or has stopped without a word, goes last.
  const lastOfTurn = new Map(messages.map((message) => [message.turnId, message.id]));
  const turns = overview.turns.filter(
    (turn) => turn.actorId === monologue.actorId && turn.branchId === monologue.branchId,
  );
  const [latest] = turns;
  const last =
    latest && monologue.state !== "compacted" && (isLive(latest) || !lastOfTurn.has(latest.id)) ? latest : undefined;
  const endedAt = new Map(turns.filter((turn) => turn !== last).map((turn) => [lastOfTurn.get(turn.id), turn]));
  return (
    <Log label="Monologue" transcript={transcript} empty={<Empty title="The agent has heard nothing yet" />}>
      {messages.map((message) => {
        const ended = endedAt.get(message.id);
        return (
          <Fragment key={message.id}>
            <MonologueEntry
              message={message}
              overview={overview}
              agentName={overview.nameOf(monologue.forumParticipantId)}
              pointer={message.id === source?.id ? source : undefined}
            />
            {ended && <TurnSummary turn={ended} />}
          </Fragment>
        );
      })}
      {last && transcript.data && <TurnSummary key={last.id} turn={last} />}
    </Log>
  );
}
