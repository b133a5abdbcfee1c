import type { Json, Part } from "../core/body.js";
import type { Usage } from "../core/model.js";
import type { MonologueEntry } from "../core/monologue.js";
import { Batcher, jsonArray } from "./batcher.js";
import { jsonb, type Queryable, queryOne } from "./query.js";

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
  forumId: string;
  branchId: string | null;
  actorId: string;
  monologueId: string;
  lastSeq: number;
  erasures: number;
  steps: number;
  stepsBeforeRetry: number;
  failures: number;
  crashes: number;
  compactionRequested: boolean;
  onlyCompacts: boolean;
  definitionVersion: number;
  tokensToday: number;
  /** The calls that this worker must run before the next model step. */
  calls: RunningCall[] | null;
  /** Some of the monologue's last entries. */
  latest: MonologueEntry[] | null;
}

export interface CallResult extends Partial<Usage> {
  callId: string;
  output: Json;
  isError: boolean;
  endsTurn?: boolean;
  quotes?: string[];
}

export interface TurnChange {
  step?: {
    number: number;
    body?: { parts: Part[] };
    calls: readonly object[];
    trace: Partial<Usage> & { sawSeq: number; ms: number };
  };
  results?: CallResult[];
  swap?: Pick<TurnState, "monologueId" | "erasures" | "lastSeq"> &
    Partial<Usage> & { summary?: string; keepSeqs?: number[] };
  failure?: { error: string; notice: string | null };
  release?: { delayMs: number; error?: string };
  /** The entries that the provider refuses. */
  refused?: number[];
  /** Tokens that neither `step` nor `swap` accounts for. */
  spent?: Usage;
}

export function claimTurns(
  db: Queryable,
  workerId: string,
  max: number,
  afterTenant: string,
): Promise<{ states: TurnState[]; more: boolean }> {
  return queryOne(db, "select * from yoke_private.turns_claim($1, $2, $3)", [workerId, max, afterTenant]);
}

/** `busy` when another transaction holds the monologue; `over` when the turn has ended, parked or changed hands. */
export type Committed = TurnState | "busy" | "over";

/** Stores the changes of concurrent turns in shared transactions. Sending a change twice stores it once. */
export function mergeCommits(db: Queryable): (hold: TurnHold, change: TurnChange) => Promise<Committed> {
  const batcher = new Batcher<TurnHold & { json: string }, Committed>(async (batch) => {
    const { states, busy } = await queryOne<{ states: TurnState[]; busy: string[] | null }>(
      db,
      "select * from yoke_private.turns_commit($1)",
      [jsonArray(batch)],
    );
    const byTurn = new Map(states.map((state) => [state.turnId, state]));
    for (const { item, resolve } of batch) {
      const state = byTurn.get(item.turnId);
      resolve(state?.fence === item.fence ? state : busy?.includes(item.turnId) ? "busy" : "over");
    }
  });
  return ({ turnId, fence }, change) => batcher.add({ turnId, fence, json: jsonb({ turnId, fence, ...change }) });
}
