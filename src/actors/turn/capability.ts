import type { AgentTool, SettingsDeclaration } from "../../agents/config.js";
import type { Agent } from "../../agents/definition.js";
import type { ModelResolver } from "../../core/model.js";
import type { Stage } from "../stage.js";
import type { WorkerConfig } from "../worker-config.js";
import type { TurnResources } from "./dependencies.js";
import type { ModelMiddleware } from "./model-call.js";
import type { StageName, StepHook } from "./step/stages.js";
import type { Step } from "./step/step.js";
import type { ToolContext } from "./tools/tool-context.js";

/** What a folder of src/capabilities exports by default. The core calls it, and never imports it. */
export interface Capability {
  /** Lower ones come first at each stage, and further out around a model call. Default: 0, then by name. */
  order?: number;
  settings?: SettingsDeclaration;
  /** Throws a SetupError for a fault in the file that no single setting shows. The worker then does not start. */
  checkConfig?(config: WorkerConfig, resolveModel: ModelResolver): Promise<void>;
  /** Called once in each worker. */
  start(worker: TurnResources): Hooks;
}

/** A capability at work. A hook that is named after a stage runs when the core has done its own part of that stage. */
export interface Hooks extends Partial<Record<StageName, StepHook>> {
  /** Gets what a stage or a hook threw. Returns true if it has changed something, so that another pass may succeed. */
  recover?(error: unknown, step: Step): boolean | Promise<boolean>;
  /** What runs a call of a tool that this capability adds to `step.tools`. Any worker may be asked, days later. */
  findTool?(name: string, agent: Agent): AgentTool<ToolContext> | undefined;
  /** Wraps every model call: a step's, a summary's or a tool's. */
  middleware?: ModelMiddleware;
  /** Graphile Worker tasks, by name. SQL says when each is due. */
  tasks?: Record<string, Stage>;
  /** Housekeeping, about once a minute. */
  maintain?(): Promise<void>;
}

export type StartedCapability = Hooks & { order: number };

export function startCapabilities(capabilities: readonly Capability[], worker: TurnResources): StartedCapability[] {
  return capabilities
    .map((capability) => ({ ...capability.start(worker), order: capability.order ?? 0 }))
    .sort((a, b) => a.order - b.order);
}
