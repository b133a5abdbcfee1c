import { outboxStage, type RelayDependencies } from "./outbox-stage.js";
import type { Stage } from "./stage.js";

/** Copies the text that an agent wrote in its monologue to its forum. Nothing else decides what people see. */
export function createEgress(dependencies: RelayDependencies): Stage {
  return outboxStage("egress", dependencies);
}
