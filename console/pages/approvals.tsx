import { useRef } from "preact/hooks";
import type { Approval } from "../../src/core/records.js";
import type { Wire } from "../data/api.js";
import { type Listing, useListing } from "../data/resource.js";
import { Code } from "../parts/code.js";
import { ConversationLink } from "../parts/conversation-link.js";
import { Decision } from "../parts/decision.js";
import { Time } from "../parts/format.js";
import { Empty, Listed } from "../parts/states.js";

function card(approval: Wire<Approval>, isWaiting: boolean) {
  return (
    <article key={approval.id} class="card stack">
      <div class="row">
        <code class="name">{approval.name}</code>
        <span class="grow">
          <ConversationLink id={approval.conversationId} />
        </span>
        <span class="note">
          {approval.expiresAt && "Expires "}
          <Time at={approval.expiresAt ?? approval.decidedAt ?? approval.createdAt} />
        </span>
      </div>
      <Code value={approval.input} />
      <Decision approval={approval} isWaiting={isWaiting} />
    </article>
  );
}

/** A call keeps its place for as long as the page is open, decided or not, and a new one goes last. */
function useKeptPlaces(pending: Wire<Approval>[], others: Wire<Approval>[]): Map<string, Wire<Approval>> {
  const kept = useRef(new Map<string, Wire<Approval>>()).current;
  for (const approval of pending) if (!kept.has(approval.id)) kept.set(approval.id, approval);
  for (const approval of others) if (kept.has(approval.id)) kept.set(approval.id, approval);
  return kept;
}

export function Approvals({ pending }: { pending: Listing<Approval> }) {
  const all = useListing<Approval>("/approvals");
  const settled = all.data?.items.filter(({ status }) => status !== "pending") ?? [];
  const kept = useKeptPlaces(pending.data?.items ?? [], settled);
  const waiting = new Set(pending.data?.items.map(({ id }) => id));
  const decided = all.data && { ...all.data, items: settled.filter(({ id }) => !kept.has(id)) };
  return (
    <main class="page">
      <h1>Approvals</h1>
      <h2>Waiting</h2>
      {[...kept.values()].map((approval) => card(approval, waiting.has(approval.id)))}
      <Listed
        listing={pending}
        empty={
          <Empty title="Nothing is waiting">A call of a tool that needs approval stops here before it runs.</Empty>
        }
      >
        {() => null}
      </Listed>
      <h2>Decided</h2>
      <Listed
        listing={{ ...all, data: decided }}
        empty={<Empty title={settled.length > 0 ? "No earlier decisions" : "No decisions yet"} />}
      >
        {(approvals) => approvals.map((approval) => card(approval, false))}
      </Listed>
    </main>
  );
}
