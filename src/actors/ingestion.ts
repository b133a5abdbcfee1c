import { setTimeout as sleep } from "node:timers/promises";
import { batchRows } from "../db/outbox.js";
import { outboxStage, type RelayDependencies } from "./outbox-stage.js";
import type { Stage } from "./stage.js";

const busyIntervalMs = 15;

/** Copies forum messages into the monologues of the forum's agents, and starts their turns. */
export function createIngestion(dependencies: RelayDependencies): Stage {
  let isBusy = false;
  let startedAt = 0;
  const stage = outboxStage("ingestion", {
    ...dependencies,
    onCopied(rows) {
      isBusy = rows > 1 && rows < batchRows;
      dependencies.onCopied(rows);
    },
  });
  return {
    ...stage,
    async round() {
      // While posts trickle in side by side, a short wait gathers them into one batch for this stage and all later
      // ones.
      const earlyMs = startedAt + busyIntervalMs - performance.now();
      if (isBusy && earlyMs > 0) await sleep(earlyMs);
      startedAt = performance.now();
      return stage.round();
    },
  };
}
