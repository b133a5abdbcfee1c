import type { SetAsideRow, StageBacklog, TenantWorker, Turn } from "../../src/core/records.js";
import { post } from "../data/api.js";
import { useListing } from "../data/resource.js";
import { ActionButton } from "../parts/action-button.js";
import { ConversationLink } from "../parts/conversation-link.js";
import { count, duration, facts, shortId, Time } from "../parts/format.js";
import { Badge, Empty, Listed, Pending } from "../parts/states.js";
import { TurnSummary } from "../parts/turn-summary.js";

function Backlog() {
  const backlog = useListing<StageBacklog>("/backlog");
  if (!backlog.data) return <Pending of={backlog} />;
  const { items } = backlog.data;
  const stages = new Set(["ingestion", "processor", "egress", ...items.map(({ stage }) => stage)]);
  return (
    <div class="figures">
      {[...stages].map((name) => {
        const row = items.find(({ stage }) => stage === name);
        return (
          <div key={name} class="card">
            <h3>{name}</h3>
            <strong>{(row?.pending ?? 0).toLocaleString()}</strong>
            <span class="note">
              {row ? `Oldest: ${duration(Date.now() - Date.parse(row.oldestAt))}` : "Up to date"}
            </span>
          </div>
        );
      })}
    </div>
  );
}

function Workers() {
  const none = (
    <Empty title="No worker is running">
      Posts are kept, but not answered until you start <code>yoke worker</code>.
    </Empty>
  );
  return (
    <Listed listing={useListing<TenantWorker>("/workers")} empty={none}>
      {(workers) =>
        workers.map(({ id, listening, runningTurns, startedAt }) => (
          <div key={id} class="card row">
            <Badge status={listening ? "done" : "waiting"} label={listening ? "listening" : "polling"} />
            <code class="name">{shortId(id)}</code>
            <span class="note grow">{count(runningTurns, "turn")} running</span>
            <span class="note">
              Since <Time at={startedAt} />
            </span>
          </div>
        ))
      }
    </Listed>
  );
}

function FailedTurns() {
  return (
    <Listed listing={useListing<Turn>("/turns", { status: "failed" })} empty={<Empty title="No failed turns" />}>
      {(turns) =>
        turns.map((turn) => (
          <article key={turn.id} class="card">
            <TurnSummary turn={turn}>
              <ConversationLink id={turn.conversationId} branchId={turn.branchId} />
              <Time at={turn.finishedAt ?? turn.createdAt} />
            </TurnSummary>
          </article>
        ))
      }
    </Listed>
  );
}

function SetAside() {
  return (
    <Listed listing={useListing<SetAsideRow>("/set-aside")} empty={<Empty title="No copy has failed" />}>
      {(rows) =>
        rows.map(({ id, stage, conversationId, attempts, error }) => (
          <article key={id} class="card stack">
            <div class="row">
              <ConversationLink id={conversationId} />
              <span class="note grow">{facts(stage, count(attempts, "attempt"))}</span>
              <ActionButton label="Retry now" work={() => post(`/set-aside/${id}/retry`)} />
            </div>
            {error && <pre class="is-error">{error}</pre>}
          </article>
        ))
      }
    </Listed>
  );
}

export function Operations() {
  return (
    <main class="page">
      <h1>Operations</h1>
      <h2>Backlog</h2>
      <Backlog />
      <h2>Workers</h2>
      <Workers />
      <h2>Failed turns</h2>
      <FailedTurns />
      <h2>Set aside</h2>
      <SetAside />
    </main>
  );
}
