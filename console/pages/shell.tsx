import type { Approval } from "../../src/core/records.js";
import { currentPlace } from "../data/place.js";
import { useListing } from "../data/resource.js";
import { setSession } from "../data/session.js";
import { Notices } from "../parts/notices.js";
import { Empty, Problem } from "../parts/states.js";
import { Approvals } from "./approvals.js";
import { Conversations } from "./conversations.js";
import { Operations } from "./operations.js";

export function Shell({ tenant }: { tenant: string }) {
  const { page, id, branchId } = currentPlace();
  const pending = useListing<Approval>("/approvals", { status: "pending" });
  const waiting = pending.data?.items.length ?? 0;
  const link = (name: string) => ({ href: `#/${name}`, "aria-current": page === name && ("page" as const) });
  return (
    <>
      <header class="top">
        <span class="brand">
          <img src="icon.svg" alt="" />
          Yoke
        </span>
        <nav aria-label="Pages">
          <a {...link("conversations")}>Conversations</a>
          <a {...link("approvals")}>
            Approvals{" "}
            {waiting > 0 && <span class="badge is-pending">{pending.data?.nextCursor ? "99+" : waiting}</span>}
          </a>
          <a {...link("operations")}>Operations</a>
        </nav>
        <span class="tenant note">{tenant}</span>
        <button type="button" class="quiet" onClick={() => setSession(null)}>
          Sign out
        </button>
      </header>
      <Problem text={pending.data && pending.error && `${pending.error} What you see may be out of date.`} />
      {page === "conversations" ? (
        <Conversations id={id} branchId={branchId} />
      ) : page === "approvals" ? (
        <Approvals pending={pending} />
      ) : page === "operations" ? (
        <Operations />
      ) : (
        <Empty title="There is no such page" />
      )}
      <Notices />
    </>
  );
}
