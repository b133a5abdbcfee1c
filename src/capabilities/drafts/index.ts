import type { Capability } from "../../actors/turn/capability.js";
import { DraftWriter } from "./draft-writer.js";
import { pruneDrafts } from "./storage.js";

/** Shows a forum's viewers the text of a step while the model writes it. */
export default {
  // Inside whatever calls a model more than once, so that each call has a draft of its own.
  order: 40,
  start({ db, log }) {
    const writer = new DraftWriter(db, log);
    return {
      async middleware(call, next) {
        if (!call.isPublic) return next(call);
        const draft = writer.open(call.scope.turn, call.onlyForId);
        const request = { ...call.request, onText: draft.append, onRetract: draft.withdraw };
        try {
          const response = await next({ ...call, request });
          // The model may be asked again within the same step.
          if (response.cutOff === "error" || response.cutOff === "unknown") draft.withdraw();
          return response;
        } catch (error) {
          // After an abort the turn changes hands, which withdraws the draft by itself.
          if (!call.request.signal.aborted) draft.withdraw();
          throw error;
        } finally {
          draft.close();
        }
      },
      maintain: () => pruneDrafts(db),
    };
  },
} satisfies Capability;
