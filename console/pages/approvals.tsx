import type { Approval } from "../../src/core/records.js";
import type { Wire } from "../data/api.js";
import { type Listing, useListing } from "../data/resource.js";
import { Code } from "../parts/code.js";
import { ConversationLink } from "../parts/conversation-link.js";
import { Decision } from "../parts/decision.js";
import { Time } from "../parts/format.js";
import { Empty, Listed } from "../parts/states.js";

function card(approval: Wire<Approval>) {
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
      <Decision approval={approval} />
    </article>
  );
}

export function Approvals({ pending }: { pending: Listing<Approval> }) {
  const all = useListing<Approval>("/approvals");
  const decided = all.data && { ...all.data, items: all.data.items.filter(({ status }) => status !== "pending") };
  return (
    <main class="page">
      <h1>Approvals</h1>
      <h2>Waiting</h2>
      <Listed
        listing={pending}
        empty={
          <Empty title="Nothing is waiting">A call of a tool that needs approval stops here before it runs.</Empty>
        }
      >
        {(approvals) => approvals.map(card)}
      </Listed>
      <h2>Decided</h2>
      <Listed listing={{ ...all, data: decided }} empty={<Empty title="No decisions yet" />}>
        {(approvals) => approvals.map(card)}
      </Listed>
    </main>
  );
}
