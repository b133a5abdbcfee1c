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
        const draft = writer.open(call.scope.turn);
        try {
          const response = await next({ ...call, request: { ...call.request, onText: draft.append } });
          draft.close();
          return response;
        } catch (error) {
          // After an abort the turn changes hands, which withdraws the draft by itself.
          if (call.request.signal.aborted) draft.close();
          else draft.withdraw();
          throw error;
        }
      },
      maintain: () => pruneDrafts(db),
    };
  },
} satisfies Capability;
