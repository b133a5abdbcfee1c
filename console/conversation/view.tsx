import { useState } from "preact/hooks";
import type { LinkedMessage } from "../../src/core/records.js";
import { get } from "../data/api.js";
import { conversationLink } from "../data/place.js";
import { useResource } from "../data/resource.js";
import type { Entry } from "../data/transcript.js";
import { titleOf } from "../parts/format.js";
import { Badge, Pending, Problem } from "../parts/states.js";
import { ForumPane } from "./forum.js";
import { MonologuePane } from "./monologue.js";
import { loadOverview, type Overview } from "./overview.js";

/** So that Tab goes on from the opened conversation, not through the rest of the list. */
const takeFocus = (element: HTMLElement | null) => element?.focus();

export function ConversationView({ id, branchId }: { id: string; branchId?: string }) {
  const overview = useResource(() => loadOverview(id));
  if (!overview.data) return <Pending of={overview} />;
  const { conversation, roster, branches, nameOf } = overview.data;
  const present = roster.filter(({ leftAt }) => !leftAt).map((stint) => nameOf(stint.id));
  return (
    <>
      <header ref={takeFocus} class="heading row" tabIndex={-1}>
        <div class="grow">
          <h1>{titleOf(conversation)}</h1>
          <p class="note">{present.join(", ") || "No participants"}</p>
        </div>
        {branches.length > 0 && (
          <select
            aria-label="Branch"
            value={branchId ?? ""}
            onChange={(event) => location.assign(conversationLink(id, event.currentTarget.value))}
          >
            <option value="">Main timeline</option>
            {branches.map((branch, index) => (
              <option key={branch.id} value={branch.id}>
                Branch {index + 1}, from #{branch.forkSeq}
              </option>
            ))}
          </select>
        )}
        <Problem text={overview.error} />
      </header>
      <Panes key={branchId} overview={overview.data} branchId={branchId} />
    </>
  );
}

/** Side by side, or on a narrow screen one at a time. */
function Panes({ overview, branchId }: { overview: Overview; branchId?: string }) {
  const [shown, setShown] = useState<"forum" | "monologue">("forum");
  const [source, setSource] = useState<Entry>();
  async function showSource(messageId: string): Promise<void> {
    setSource(await get<LinkedMessage>(`/messages/${messageId}`));
    setShown("monologue");
  }
  const needsApproval = overview.approvals.some(({ status }) => status === "pending");
  return (
    <>
      <div class="tabs">
        <button type="button" aria-pressed={shown === "forum"} onClick={() => setShown("forum")}>
          Forum
        </button>
        <button type="button" aria-pressed={shown === "monologue"} onClick={() => setShown("monologue")}>
          Monologue {needsApproval && <Badge status="pending" label="approval" />}
        </button>
      </div>
      <div class={`panes shows-${shown}`}>
        <ForumPane overview={overview} branchId={branchId} sourceId={source?.id} showSource={showSource} />
        <MonologuePane
          overview={overview}
          branchId={branchId}
          source={source}
          clearSource={() => setSource(undefined)}
        />
      </div>
    </>
  );
}
