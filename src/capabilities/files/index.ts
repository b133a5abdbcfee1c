import type { Capability } from "../../actors/turn/capability.js";
import { call } from "../../db/call.js";
import { convertingReader } from "./converting-reader.js";
import { measureAttachments } from "./measure.js";

/** Gives models attachments in a form that they take, and counts a file's text in the size of the prompt. */
export default {
  // After whatever chooses the step's model, or refuses the step.
  order: 100,
  start(worker) {
    const readerFor = convertingReader(worker);
    return {
      loadHistory(step) {
        step.readBlob = readerFor(step);
      },
      // A model function may never look at a file, so for it nothing is converted until it asks.
      prepare: (step) => (step.model.isProvider ? measureAttachments(step) : undefined),
      maintain: () => call(worker.db, "yoke_private.conversions_prune"),
    };
  },
} satisfies Capability;
