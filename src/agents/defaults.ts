import type { AgentConfig, Config } from "./config.js";

type Entries = Pick<Config, "agents" | "defaults">;

/** Lays each agent's entry over `defaults`. Only `written` tells a field that was left out from one at its default. */
export function withDefaults({ agents, defaults }: Entries, written: Partial<Entries>): Config["agents"] {
  if (!defaults) return agents;
  return Object.fromEntries(
    Object.entries(agents).map(([name, agent]) => {
      const given: Record<string, unknown> = written.agents?.[name] ?? {};
      const own = Object.fromEntries(Object.entries(agent).filter(([field]) => given[field] !== undefined));
      const locked = [...new Set([...(defaults.locked ?? []), ...(agent.locked ?? [])])];
      return [name, { ...defaults, ...own, locked }];
    }),
  );
}

/** What the file says of an agent, if anything. */
export function entryFor({ agents, defaults }: Entries, name: string): AgentConfig | undefined {
  return Object.hasOwn(agents, name) ? agents[name] : defaults;
}

/** Every definition in the file, with its path. `defaults` is first, so that its faults are reported under its name. */
export function entriesByPath({ agents, defaults }: Entries): [path: string, entry: AgentConfig][] {
  const named = Object.entries(agents).map(([name, agent]): [string, AgentConfig] => [`agents.${name}`, agent]);
  return defaults ? [["defaults", defaults], ...named] : named;
}
