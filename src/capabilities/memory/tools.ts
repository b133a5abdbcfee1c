import { z } from "zod";
import { personalSearchInput, searchInput } from "../../actors/turn/tools/search-history.js";
import type { ToolContext } from "../../actors/turn/tools/tool-context.js";
import { definers } from "../../agents/config.js";
import type { AgentTool } from "../../agents/tool.js";
import { SetupError } from "../../core/errors.js";
import { call } from "../../db/call.js";
import type { SharedConnections } from "../../db/shared-connections.js";

const { defineTool } = definers<ToolContext>();

type Tools = ReadonlyMap<string, AgentTool>;

export const toolNames = ["remember", "forget"];

/** Lets search_history run calls with `otherConversations`. The file's own tool of that name is left alone. */
export function equip(tools: Map<string, AgentTool>): void {
  const taken = toolNames.find((name) => tools.has(name));
  if (taken) throw new SetupError(`memory needs the name "${taken}", which another of the tools has`);
  const search = tools.get("search_history");
  if (search?.input === searchInput) tools.set("search_history", { ...search, input: personalSearchInput });
}

/** What a step is offered depends on whether its requester is the forum's one person. */
export class PersonalTools {
  readonly #own: ReadonlyMap<string, AgentTool<ToolContext>>;
  /** A map of tools is described to the model once, so each agent's stay the same objects. */
  readonly #offers = new WeakMap<Tools, { alone: Tools; inCompany: Tools }>();

  constructor(toolDb: SharedConnections) {
    this.#own = memoryTools(toolDb);
  }

  offer(tools: Tools, isAlone: boolean): Tools {
    const offers = this.#offers.get(tools) ?? { alone: new Map([...tools, ...this.#own]), inCompany: narrowed(tools) };
    this.#offers.set(tools, offers);
    return isAlone ? offers.alone : offers.inCompany;
  }

  find(name: string): AgentTool<ToolContext> | undefined {
    return this.#own.get(name);
  }
}

function narrowed(tools: Tools): Tools {
  const search = tools.get("search_history");
  if (search?.input !== personalSearchInput) return tools;
  return new Map(tools).set("search_history", { ...search, input: searchInput });
}

function memoryTools(toolDb: SharedConnections): ReadonlyMap<string, AgentTool<ToolContext>> {
  const remember = defineTool({
    description:
      "Save a lasting fact or preference that this person has told you, for your later conversations with them. " +
      "They can read it. Saving under a key that is in use replaces that memory.",
    input: z.object({
      key: z.string().min(1).max(60).describe("A short name for the subject, such as home_city."),
      text: z.string().min(1).max(1000).describe("The fact, complete in itself."),
    }),
    idempotent: true,
    async execute({ key, text }, { idempotencyKey: callId, tenantId, signal }) {
      await call(toolDb(tenantId, signal), "yoke_private.memory_remember", { callId, key, text });
      return "Remembered.";
    },
  });
  const forget = defineTool({
    description: "Delete a memory about this person, when they ask you to or it is no longer true.",
    input: z.object({ key: z.string().min(1).max(255) }),
    idempotent: true,
    async execute({ key }, { idempotencyKey: callId, tenantId, signal }) {
      const existed = await call(toolDb(tenantId, signal), "yoke_private.memory_forget", { callId, key });
      return existed ? "Forgotten." : "There is no memory with that key.";
    },
  });
  return new Map(Object.entries({ remember, forget }));
}
