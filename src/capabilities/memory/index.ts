import { z } from "zod";
import type { Capability } from "../../actors/turn/capability.js";
import type { Step } from "../../actors/turn/step/step.js";
import type { SettingsOf } from "../../agents/config.js";
import { stillHolds } from "../../agents/personal-screen.js";
import { roomForHistory } from "../../agents/room.js";
import type { Body } from "../../core/body.js";
import { ModelError } from "../../core/errors.js";
import type { Trace } from "../../core/monologue.js";
import type { TurnState } from "../../db/turns.js";
import { summaryWasErased } from "../compaction/rebuild-summary.js";
import { fitting, placed, tokensOf } from "./places.js";
import { isSubAgent, Sight } from "./sight.js";
import { equip, PersonalTools } from "./tools.js";
import { readView } from "./view.js";

const agent = { memory: z.boolean().optional() };

declare module "../../agents/config.js" {
  interface AgentDefinition extends SettingsOf<typeof agent> {}
}

/** Under the turn's state, which is new for each step, and which all of that step's model calls carry. */
const sights = new WeakMap<TurnState, Sight>();

/** Something personal in a prompt has been withdrawn since the prompt was built. */
class Withdrawn extends Error {}

const isPersonal = ({ trace }: Step["entries"][number]) => trace.personal !== undefined;

/**
 * Gives an agent its requester's memories while nobody else is there, and afterwards hides all that came from them.
 * An agent without `memory` may hold such things too, from an earlier setting or from another agent.
 */
export default {
  // Before the app's hooks, which may take its tools away, and inside fall-backs, so that each call is checked.
  order: -2,
  settings: { agent, equip: (tools, { memory }) => memory && equip(tools) },
  start({ db, toolDb }) {
    const tools = new PersonalTools(toolDb);

    function screen(step: Step, sight: Sight): void {
      // Its task and its own words are in its forum too, where it could search for them.
      if (!sight.view && isSubAgent(step) && step.entries.some(isPersonal)) {
        throw new ModelError("permanent", "The task used what is one person's own, and that person is no longer alone");
      }
      sights.set(step.turn, sight);
      step.entries = sight.screen.show(step.entries);
      step.laterPages &&= sight.pages(step.laterPages);
      step.screen = (entries) => sight.earlier.show(entries);
    }

    return {
      loadHistory(step) {
        const hasMemory = step.agent.definition.memory === true;
        if (hasMemory || step.entries.some(isPersonal)) {
          return readView(db, step, hasMemory).then((view) => screen(step, new Sight(view, step)));
        }
        // Later pages may hold something personal, and so may the monologues behind a summary that is written again.
        if (step.laterPages || summaryWasErased(step.entries)) screen(step, new Sight(undefined, step));
      },

      prepare(step) {
        if (!step.agent.definition.memory) return;
        const view = sights.get(step.turn)?.view;
        step.tools = tools.offer(step.tools, view !== undefined);
        if (!view?.memories.length) return;
        const room = roomForHistory(step);
        step.maxRoom = Math.min(step.maxRoom, room - Math.min(tokensOf(view.memories), Math.floor(room / 4)));
      },

      buildPrompt({ prompt, turn }) {
        const sight = sights.get(turn);
        if (!sight?.view?.memories.length) return;
        // A third of the history's room is a quarter of both, and it shrinks with that after an overflow.
        sight.memories = fitting(sight.view.memories, prompt.room / 3);
        prompt.memories = placed(sight.memories, prompt, turn.turnId);
      },

      middleware(call, next) {
        const sight = sights.get(call.scope.turn);
        const mark = call.request.memories ? sight?.stepMark() : sight?.historyMark();
        if (!mark) return next(call);
        // A hook, a wait for memory or an earlier call may have taken long.
        return readView(db, call.scope, false).then((view) => {
          if (!stillHolds(mark, view)) throw new Withdrawn();
          return next({ ...call, onlyForId: mark.personId });
        });
      },

      recover: (error) => error instanceof Withdrawn,

      commit({ turn, changes }) {
        const sight = sights.get(turn);
        if (!sight) return;
        for (const change of changes) {
          if (change.kind === "swap") change.personal = sight.historyMark();
          if (change.kind !== "step") continue;
          const personal = sight.stepMark((change.body as Body | undefined)?.parts);
          change.trace = { ...(change.trace as Trace), personal };
        }
      },

      findTool: (name, { definition }) => (definition.memory ? tools.find(name) : undefined),
    };
  },
} satisfies Capability;
