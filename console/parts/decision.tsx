import { useState } from "preact/hooks";
import type { Approval } from "../../src/core/records.js";
import { post, type Wire } from "../data/api.js";
import { ActionButton, useButtonAction } from "./action-button.js";
import { facts } from "./format.js";
import { Badge } from "./states.js";

interface DecisionProps {
  approval: Wire<Approval>;
  /** False once it has left the pending calls, which may be known before its outcome is. */
  isWaiting?: boolean;
}

/** The buttons of a pending approval, or else how it was decided, in a row of the same height. */
export function Decision({ approval, isWaiting = true }: DecisionProps) {
  const [reason, setReason] = useState("");
  const [decided, setDecided] = useState<Wire<Approval>>();
  const action = useButtonAction();
  const known = decided ?? approval;
  if (known.status !== "pending" || !isWaiting) {
    return (
      <p class="row decision">
        {known.status === "pending" ? (
          <Badge status="ended" label="no longer waiting" />
        ) : (
          <Badge status={known.status} />
        )}
        <span class="note">{facts(known.decidedBy && `by ${known.decidedBy}`, known.reason)}</span>
      </p>
    );
  }
  const deciding = (verb: string) => ({
    action,
    subject: approval.name,
    async work() {
      const body = { decidedBy: "console", reason: reason.trim() || undefined };
      setDecided(await post<Approval>(`/approvals/${approval.id}/${verb}`, body));
    },
  });
  return (
    <div class="row decision">
      <input
        class="grow"
        aria-label="Reason"
        placeholder="Reason (optional)"
        value={reason}
        onInput={(event) => setReason(event.currentTarget.value)}
      />
      <ActionButton label="Deny" {...deciding("deny")} />
      <ActionButton label="Approve" kind="primary" {...deciding("approve")} />
    </div>
  );
}
