import { z } from "zod";
import type { Capability } from "../../actors/turn/capability.js";
import type { TurnScope } from "../../actors/turn/scope.js";
import type { Step } from "../../actors/turn/step/step.js";
import type { AgentDefinition, SettingsOf } from "../../agents/config.js";
import { addTool } from "../../agents/tool.js";
import { type Body, limits, textOf } from "../../core/body.js";
import type { ModelRequest } from "../../core/model.js";
import type { Trace } from "../../core/monologue.js";
import { CitedText } from "./cited-text.js";
import { type Retrieved, retrievedFor } from "./retrieved.js";
import { type Search, searchTool, toolName } from "./tool.js";

const agent = { knowledge: z.array(z.string().min(1).max(limits.nameBytes)).max(100).readonly().optional() };

declare module "../../agents/config.js" {
  interface AgentDefinition extends SettingsOf<typeof agent> {}
}

const passagesPerSearch = 6;

/** An output is a value for a program, in which a marker would mean nothing. */
const isCiting = ({ knowledge, output }: AgentDefinition): boolean => !!knowledge?.length && !output;

/** What each step may cite. */
const citable = new WeakMap<TurnScope, Retrieved>();

/** Lets an agent search its tenant's documents, and cite what it found. */
export default {
  // Inside the drafts, so that they show what the reply will, and before the reviews, which judge that.
  order: 45,
  settings: {
    agent,
    equip(tools, definition) {
      const { knowledge: collections } = definition;
      if (!collections?.length) return;
      const search: Search = (query, { documents }) =>
        documents.search(query, { collections, maxRows: passagesPerSearch });
      addTool(tools, "knowledge", toolName, searchTool(search, isCiting(definition)));
    },
  },
  start: () => ({
    loadHistory(step) {
      if (isCiting(step.agent.definition)) citable.set(step, retrievedFor(step));
    },

    middleware(call, next) {
      const retrieved = call.isPublic && citable.get(call.scope);
      return next(retrieved ? { ...call, request: withCitedDraft(call.request, retrieved) } : call);
    },

    commit(step) {
      const retrieved = citable.get(step);
      if (retrieved) noteCitations(step, retrieved);
    },
  }),
} satisfies Capability;

function withCitedDraft(request: ModelRequest, retrieved: Retrieved): ModelRequest {
  let draft = new CitedText(retrieved);
  return {
    ...request,
    onText(delta) {
      const shown = typeof delta === "string" && draft.add(delta);
      if (shown) request.onText?.(shown);
    },
    onRetract() {
      draft = new CitedText(retrieved);
      request.onRetract?.();
    },
  };
}

/** The body keeps the model's own words. If later prompts had the numbers, it would learn to write those instead. */
function noteCitations({ changes }: Step, retrieved: Retrieved): void {
  const change = changes.find((change) => change.kind === "step");
  if (!change?.body) return;
  const written = textOf(change.body as Body);
  const cited = new CitedText(retrieved);
  const citedText = cited.add(written) + cited.end();
  if (citedText !== written) change.trace = { ...(change.trace as Trace), citedText, ...cited.trace };
}
