import type { Capability } from "../../actors/turn/capability.js";
import type { WorkerConfig } from "../../actors/worker-config.js";
import { isSupplied, type SettingsOf } from "../../agents/config.js";
import { entriesByPath } from "../../agents/defaults.js";
import { SetupError } from "../../core/errors.js";
import { covers, grantOf, prefixOf } from "./names.js";
import { offerTools } from "./offer.js";
import { Server } from "./server.js";
import { file } from "./settings.js";
import { warner } from "./warnings.js";

declare module "../../agents/config.js" {
  interface FileSettings extends SettingsOf<typeof file> {}
}

/** Gives agents the tools of the MCP servers that the config file names. */
export default {
  // Before whatever narrows or measures the step's tools.
  order: -100,
  settings: { file },
  checkConfig,
  start({ config, log, workerGone }) {
    const warn = warner(log);
    const servers = new Map(
      Object.entries(config.mcp).map(([name, settings]) => [name, new Server(name, settings, warn, workerGone)]),
    );
    if (servers.size === 0) return {};
    const listed = entriesByPath(config).flatMap(([, { tools = [] }]) => tools.filter(isSupplied));
    for (const name of new Set(listed.map((entry) => grantOf(entry).server))) servers.get(name)?.warmUp();
    return {
      prepare: (step) => (step.agent.suppliedTools.length > 0 ? offerTools(step, servers, warn) : undefined),
      findTool(name, agent) {
        const grant = agent.suppliedTools.map(grantOf).find((each) => covers(each, name));
        return grant && servers.get(grant.server)?.runner(name);
      },
    };
  },
} satisfies Capability;

async function checkConfig(config: WorkerConfig): Promise<void> {
  const { tools, mcp } = config;
  function check(place: string, name: string): void {
    const subject = `Invalid config: ${place}: ${JSON.stringify(name)}`;
    if (isSupplied(name)) {
      if (!Object.hasOwn(mcp, grantOf(name).server)) throw new SetupError(`${subject} names no server in mcp`);
      return;
    }
    const owner = Object.keys(mcp).find((server) => name.startsWith(prefixOf(server)));
    if (owner) {
      throw new SetupError(
        `${subject} starts as the tools of the MCP server "${owner}" do: rename it, or write "${owner}.TOOL"`,
      );
    }
  }
  for (const name of Object.keys(tools)) check("tools", name);
  for (const [path, definition] of entriesByPath(config)) {
    for (const name of definition.tools ?? []) check(`${path}.tools`, name);
  }
}
