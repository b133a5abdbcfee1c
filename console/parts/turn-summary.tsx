import type { ComponentChildren } from "preact";
import type { Turn } from "../../src/core/records.js";
import { post, type Wire } from "../data/api.js";
import { ActionButton } from "./action-button.js";
import { count, elapsed, facts, tokens } from "./format.js";
import { Badge } from "./states.js";

export const isLive = ({ status }: Wire<Turn>): boolean => ["queued", "running", "waiting"].includes(status);

export function TurnSummary({ turn, children }: { turn: Wire<Turn>; children?: ComponentChildren }) {
  const { id, status, steps, inputTokens, outputTokens, error } = turn;
  return (
    <div class="turn">
      <div class="row">
        <Badge status={status} />
        {children}
        <span class="note grow">
          {facts(
            count(steps, "step"),
            inputTokens + outputTokens > 0 && tokens(inputTokens, outputTokens),
            elapsed(turn),
          )}
        </span>
        {isLive(turn) && <ActionButton label="Cancel" kind="quiet" work={() => post(`/turns/${id}/cancel`)} />}
        {!isLive(turn) && status !== "done" && <ActionButton label="Retry" work={() => post(`/turns/${id}/retry`)} />}
      </div>
      {error && <pre class="is-error">{error}</pre>}
    </div>
  );
}
