import { outboxStage, type RelayDependencies } from "./outbox-stage.js";
import type { Stage } from "./stage.js";

/** Copies forum messages into the monologues of the forum's agents, and starts their turns. */
export function createIngestion(dependencies: RelayDependencies): Stage {
  return outboxStage("ingestion", dependencies);
}
