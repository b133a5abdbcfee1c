import { createDeadlines } from "../actors/deadlines.js";
import { createEgress } from "../actors/egress.js";
import { createIngestion } from "../actors/ingestion.js";
import { createMaintenance } from "../actors/maintenance.js";
import { Processor, type ProcessorOptions } from "../actors/processor.js";
import type { Stage } from "../actors/stage.js";
import { createTimers } from "../actors/timers.js";
import { createTrash } from "../actors/trash.js";
import { type Capability, startCapabilities } from "../actors/turn/capability.js";
import { profileOf, relaySettings } from "../actors/worker-config.js";
import { reviewedAgents } from "../agents/file-hooks.js";
import { Courier } from "../bridges/courier.js";
import { capabilities, schemas } from "./configuration.js";
import { LingeringTask } from "./lingering-task.js";

export type { Capability };

export interface TaskResources extends Omit<ProcessorOptions, "wake" | "profile" | "schemas" | "hooks"> {
  /** Capabilities that are not folders of their own, since the worker decides on them. */
  extraCapabilities: readonly Capability[];
  wake(task: string): void;
}

export interface Tasks {
  byName: Map<string, LingeringTask>;
  processor: Processor;
  egress: Stage;
  courier: Courier;
  /** What the worker tells the others of its config file. */
  file: { profile: string; agents: object; reviewedAgents: string[] };
}

const rowsBetweenVacuums = 10_000;

export function createTasks(resources: TaskResources): Tasks {
  const { db, log, config, wake } = resources;
  let deadRows = 0;
  const onCopied = (rows: number): void => {
    deadRows += rows;
    if (deadRows < rowsBetweenVacuums) return;
    deadRows = 0;
    wake("maintenance");
  };
  const file = { profile: profileOf(config), agents: relaySettings(config), reviewedAgents: reviewedAgents(config) };
  const hooks = startCapabilities([...capabilities, ...resources.extraCapabilities], resources);
  const relay = { db, log, settings: file.agents, onCopied };
  const processor = new Processor({
    ...resources,
    profile: file.profile,
    schemas,
    hooks,
    wake: () => wake("processor"),
  });
  const egress = createEgress(relay);
  const { bridges } = config;
  const courier = new Courier({ ...resources, bridges, inboundDb: resources.toolPool, wake: () => wake("delivery") });
  const stages: Record<string, Stage> = {
    ingestion: createIngestion(relay),
    processor,
    egress,
    ...(Object.keys(bridges).length > 0 && { delivery: courier }),
    deadlines: createDeadlines(db),
    trash: createTrash(resources.toolPool, resources.blobs.store, log),
    timers: createTimers(db),
    maintenance: createMaintenance(db, hooks),
    ...Object.fromEntries(hooks.flatMap(({ tasks = {} }) => Object.entries(tasks))),
  };
  const byName = new Map(Object.entries(stages).map(([name, stage]) => [name, new LingeringTask(name, stage, log)]));
  return { byName, processor, egress, courier, file };
}

export type { LingeringTask };
