import { useState } from "preact/hooks";
import type { Approval } from "../../src/core/records.js";
import { post, type Wire } from "../data/api.js";
import { useAction } from "../data/resource.js";
import { facts } from "./format.js";
import { Badge, Problem } from "./states.js";

/** The buttons of a pending approval, or else how it was decided. */
export function Decision({ approval }: { approval: Wire<Approval> }) {
  const [reason, setReason] = useState("");
  const action = useAction();
  if (approval.status !== "pending") {
    return (
      <p class="row">
        <Badge status={approval.status} />
        <span class="note">{facts(approval.decidedBy && `by ${approval.decidedBy}`, approval.reason)}</span>
      </p>
    );
  }
  const decide = (verb: string) => () =>
    action.run(() =>
      post(`/approvals/${approval.id}/${verb}`, { decidedBy: "console", reason: reason.trim() || undefined }),
    );
  return (
    <div class="row">
      <input
        class="grow"
        aria-label="Reason"
        placeholder="Reason (optional)"
        value={reason}
        onInput={(event) => setReason(event.currentTarget.value)}
      />
      <button type="button" aria-disabled={action.isBusy} onClick={decide("deny")}>
        Deny
      </button>
      <button type="button" class="primary" aria-disabled={action.isBusy} onClick={decide("approve")}>
        Approve
      </button>
      <Problem text={action.error} />
    </div>
  );
}
