import type { Json } from "../core/body.js";
import type { Identity } from "../core/model.js";
import type { MonologueEntry } from "../core/monologue.js";
import { Batcher, jsonArray } from "./batcher.js";
import { type Args, call } from "./call.js";
import type { Composites } from "./generated/composites.js";
import type { Narrowed } from "./narrowed.js";
import { jsonb, type Queryable } from "./query.js";

/** A worker's hold on a turn. A write is refused unless its fence is the turn's current one. */
export interface TurnHold {
  turnId: string;
  fence: number;
}

export interface RunningCall {
  id: string;
  name: string;
  kind: "worker" | "sql";
  input: Json;
}

export interface TurnState extends TurnHold {
  tenantId: string;
  conversation: Identity;
  requester: Identity | null;
  branchId: string | null;
  actorId: string;
  monologueId: string;
  lastSeq: number;
  /** Rises when an entry changes, such as by erasure. */
  historyVersion: number;
  steps: number;
  stepsBeforeRetry: number;
  failures: number;
  crashes: number;
  /** Work on the monologue that a capability is to do before the next step. */
  chores: string[];
  /** The turn answers nothing, and ends with its last chore. */
  onlyChores: boolean;
  definitionVersion: number;
  /** The calls that this worker must run before the next model step. */
  calls: RunningCall[] | null;
  /** Some of the monologue's last entries. */
  latest: MonologueEntry[] | null;
}

export interface CallResult {
  callId: string;
  output: Json;
  isError: boolean;
  endsTurn?: boolean;
  quotes?: string[];
}

type KindOf<Name> = Name extends `${infer Kind}_change` ? Kind : never;
type Fields<Row> = { [Key in Exclude<keyof Row, "turnId">]?: Row[Key] };

/** One kind for each type `KIND_change` in SQL, which the function `apply_KIND` stores. */
export type TurnChange = {
  [Kind in KindOf<keyof Composites>]: { kind: Kind } & Fields<Composites[`${Kind}_change`]>;
}[KindOf<keyof Composites>];

type Claimed = Narrowed<"yoke_private.turns_claim", { states: TurnState[]; more: boolean }>;

export function claimTurns(db: Queryable, claim: Args<"yoke_private.turns_claim">): Promise<Claimed> {
  return call(db, "yoke_private.turns_claim", claim) as Promise<Claimed>;
}

export interface Commit {
  hold: TurnHold;
  /** Stored in order, if the hold is still good. */
  changes: TurnChange[];
  /** Stored in any case. */
  facts: TurnChange[];
}

/** `busy` when another transaction holds the monologue; `over` when the turn has ended, parked or changed hands. */
export type Committed = TurnState | "busy" | "over";

type Answer = Narrowed<"yoke_private.turns_commit", { states: TurnState[]; busy: string[] | null }>;

/** Stores the commits of concurrent turns in shared transactions. Sending one twice stores it once. */
export function mergeCommits(db: Queryable): (commit: Commit) => Promise<Committed> {
  const batcher = new Batcher<TurnHold & { json: string; facts: object[] }, Committed>(async (batch) => {
    const args = { commits: jsonArray(batch), facts: batch.flatMap(({ item }) => item.facts) };
    const { states, busy } = (await call(db, "yoke_private.turns_commit", args)) as Answer;
    const byTurn = new Map(states.map((state) => [state.turnId, state]));
    for (const { item, resolve } of batch) {
      const state = byTurn.get(item.turnId);
      resolve(state?.fence === item.fence ? state : busy?.includes(item.turnId) ? "busy" : "over");
    }
  });
  return ({ hold, changes, facts }) => {
    const { turnId, fence } = hold;
    const ofTurn = (change: TurnChange) => ({ turnId, ...change });
    const json = jsonb({ turnId, fence, changes: changes.map(ofTurn) });
    return batcher.add({ turnId, fence, json, facts: facts.map(ofTurn) });
  };
}
