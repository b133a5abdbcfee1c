import { createDeadlines } from "../actors/deadlines.js";
import { createEgress } from "../actors/egress.js";
import { createIngestion } from "../actors/ingestion.js";
import { createMaintenance } from "../actors/maintenance.js";
import { Processor, type ProcessorOptions } from "../actors/processor.js";
import type { RoundOutcome, Stage } from "../actors/stage.js";
import { createTimers } from "../actors/timers.js";
import { createTrash } from "../actors/trash.js";
import { type Capability, startCapabilities } from "../actors/turn/capability.js";
import { profileOf, relaySettings } from "../actors/worker-config.js";
import { builtInToolNames } from "../agents/config.js";
import { reviewedAgents } from "../agents/file-hooks.js";
import { Courier } from "../bridges/courier.js";
import { GiveWay } from "../core/give-way.js";
import { capabilities, schemas } from "./configuration.js";
import { LingeringTask } from "./lingering-task.js";

export type { Capability, RoundOutcome };

export interface TaskResources extends Omit<ProcessorOptions, "wake" | "profile" | "schemas" | "hooks" | "giveWay"> {
  /** Capabilities that are not folders of their own, since the worker decides on them. */
  extraCapabilities: readonly Capability[];
  /** For the stages that remember nothing from one statement to the next, and so need no guard against lost commits. */
  unguardedDb: TaskResources["db"];
  /** A worker that the others may give up at any moment would only add deaths to the turns that it claimed. */
  mayClaim(): boolean;
  wake(task: string): void;
}

export interface Tasks {
  byName: Map<string, LingeringTask>;
  processor: Processor;
  egress: Stage;
  courier: Courier;
  /** What the worker tells the others of its config file. */
  file: {
    profile: string;
    agents: object;
    tools: string[];
    reviewedAgents: string[];
    onlyTenantId: string | undefined;
  };
}

const rowsBetweenVacuums = 10_000;

export function createTasks(resources: TaskResources): Tasks {
  const { unguardedDb: db, log, config, blobs, onlyTenantId, mayClaim, wake } = resources;
  let deadRows = 0;
  const onCopied = (rows: number): void => {
    deadRows += rows;
    if (deadRows < rowsBetweenVacuums) return;
    deadRows = 0;
    wake("maintenance");
  };
  const file = {
    profile: profileOf(config, blobs.location),
    agents: relaySettings(config),
    tools: [...builtInToolNames, ...Object.keys(config.tools)],
    reviewedAgents: reviewedAgents(config),
    onlyTenantId,
  };
  const giveWay = new GiveWay();
  const hooks = startCapabilities([...capabilities, ...resources.extraCapabilities], { ...resources, giveWay });
  const relay = { db, log, settings: file.agents, onlyTenantId, giveWay, onCopied, wake };
  const processor = new Processor({
    ...resources,
    profile: file.profile,
    schemas,
    hooks,
    giveWay,
    wake: () => wake("processor"),
  });
  const egress = createEgress(relay);
  // A bridge's name, deliveries and connection belong to the whole installation.
  const bridges = onlyTenantId === undefined ? config.bridges : {};
  const courier = new Courier({
    ...resources,
    db,
    bridges,
    inboundDb: resources.toolPool,
    wake: () => wake("delivery"),
  });
  const stages: Record<string, Stage> = {
    ingestion: createIngestion(relay),
    processor: { round: async () => (mayClaim() ? processor.round() : "idle"), isBusy: () => processor.isBusy() },
    egress,
    ...(Object.keys(bridges).length > 0 && { delivery: courier }),
    deadlines: createDeadlines(db),
    trash: createTrash({ ...resources, db, profile: file.profile }),
    timers: createTimers(db),
    maintenance: createMaintenance(db, hooks, log),
    ...Object.fromEntries(hooks.flatMap(({ tasks = {} }) => Object.entries(tasks))),
  };
  const byName = new Map(Object.entries(stages).map(([name, stage]) => [name, new LingeringTask(name, stage, log)]));
  return { byName, processor, egress, courier, file };
}

export type { LingeringTask };
