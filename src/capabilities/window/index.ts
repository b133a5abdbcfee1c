import type { Capability } from "../../actors/turn/capability.js";
import type { ModelMiddleware } from "../../actors/turn/model-call.js";
import { filledWindow } from "./filled.js";
import { refusedForSize } from "./refused.js";
import { silentTruncation } from "./truncated.js";

/** Finds out by experiment that a prompt is too long, and throws the `overflow` error that leads to compaction. */
export default {
  // Inside whatever waits out an outage or turns to another model, and inside the draft, which an error withdraws.
  order: 45,
  start() {
    const checks = [silentTruncation(), filledWindow, refusedForSize()];
    const middleware: ModelMiddleware = (call, next) => {
      // Yoke cannot make a tool's own request shorter.
      if (call.purpose === "tool") return next(call);
      return checks.reduceRight<typeof next>((inner, check) => (each) => check(each, inner), next)(call);
    };
    return { middleware };
  },
} satisfies Capability;
