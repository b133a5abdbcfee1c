import type { Capability } from "../../actors/turn/capability.js";
import type { Step } from "../../actors/turn/step/step.js";
import { ModelError } from "../../core/errors.js";
import type { MonologueEntry } from "../../core/monologue.js";
import { call } from "../../db/call.js";
import { retryTransient } from "../../db/faults.js";
import { findRefused, leaveOut, type Search } from "./search.js";

type Entries = readonly MonologueEntry[];

/** A search under way: what the current pass leaves out or, once it is done, what it found. */
type Progress = IteratorResult<ReadonlySet<number>, number[] | null> & { search: Search<number[] | null> };

const searches = new WeakMap<Step, Progress>();

/** Finds and marks a message that the provider always refuses, which would otherwise fail every later turn. */
export default {
  start: ({ db }) => ({
    async recover(error, step) {
      if (!(error instanceof ModelError && error.refusedContent)) return false;
      const search = searches.get(step)?.search;
      if (search) return advance(step, search, false).value !== null;
      const { monologueId, turnId, lastSeq } = step.turn;
      const readSuspects = () => call(db, "yoke_private.monologue_suspects", { monologueId, turnId, lastSeq });
      const { unseen, history } = await retryTransient(readSuspects, step.signal);
      if (history) advance(step, findRefused(history, unseen ?? []), false);
      return history !== null;
    },

    loadHistory(step) {
      const progress = searches.get(step);
      if (!progress) return;
      if (progress.done) return [{ kind: "refusal", seqs: progress.value }];
      step.entries = leaveOut(step.entries, progress.value);
      step.laterPages &&= pagesWithout(step.laterPages, progress.value);
    },

    prepare(step) {
      const progress = searches.get(step);
      // A pass that only tests what the provider refuses is never forwarded.
      if (progress?.done === false && progress.value.size > 0) step.isTentative = true;
    },

    commit(step) {
      const progress = searches.get(step);
      if (!progress || progress.done) return;
      const { done, value } = advance(step, progress.search, true);
      if (!done || value?.length !== 0) return "again";
      searches.delete(step);
    },
  }),
} satisfies Capability;

function advance(step: Step, search: Progress["search"], wasAccepted: boolean): Progress {
  const progress = { ...search.next(wasAccepted), search };
  searches.set(step, progress);
  return progress;
}

async function* pagesWithout(pages: AsyncIterable<Entries>, seqs: ReadonlySet<number>): AsyncIterable<Entries> {
  for await (const page of pages) yield leaveOut(page, seqs);
}
