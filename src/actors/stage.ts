/** What is left after a round: `more` to do at once, work `blocked` by another transaction, or nothing known. */
export type RoundOutcome = "more" | "blocked" | "idle";

/** Work that is done a batch at a time. Tables hold the truth, so a round may be run at any time, or twice. */
export interface Stage {
  round(): Promise<RoundOutcome>;
  /** True while work that an earlier round started is still under way. */
  isBusy?(): boolean;
}
