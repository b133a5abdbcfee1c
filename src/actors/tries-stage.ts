import type { Stage } from "./stage.js";

/** A stage whose every round tries a few pieces of work, of which some may have to wait for a lock. */
export function triesStage(tryFew: () => Promise<{ tried: number | null; ended: number | null }>): Stage {
  return {
    async round() {
      const { tried, ended } = await tryFew();
      return ended ? "more" : tried ? "blocked" : "idle";
    },
  };
}
