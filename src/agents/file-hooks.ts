import type { HookKind, PrepareHook, ReviewHook } from "../core/hooks.js";

export interface FileHooks {
  prepare?: PrepareHook | undefined;
  review?: ReviewHook | undefined;
}

/** The parts of a config file that can hold hooks. */
export interface HookSources {
  agents: Readonly<Record<string, FileHooks>>;
  defaults?: FileHooks | undefined;
}

/** An agent's hooks, in order. They are read from the file alone, so that no stored config can take one away. */
export function fileHooks<Kind extends HookKind>(
  { agents, defaults }: HookSources,
  agentName: string,
  kind: Kind,
): NonNullable<FileHooks[Kind]>[] {
  const first = defaults?.[kind];
  const own = Object.hasOwn(agents, agentName) ? agents[agentName]?.[kind] : undefined;
  return [first, own === first ? undefined : own].filter((hook) => hook !== undefined);
}

/** The agents that the file gives a review. `*` stands for all. */
export function reviewedAgents({ agents, defaults }: HookSources): string[] {
  const names = defaults?.review ? ["*"] : Object.keys(agents).filter((name) => agents[name]?.review);
  return names.sort();
}
