import type { Json } from "../core/body.js";
import type { Identity } from "../core/model.js";
import type { MonologueEntry } from "../core/monologue.js";
import type { Attachment, UploadedAttachment } from "../core/tool-files.js";
import { shrinking } from "./batch-size.js";
import { Batcher } from "./batcher.js";
import { type Args, call } from "./call.js";
import { isBatchFault } from "./faults.js";
import type { Composites } from "./generated/composites.js";
import { EncodedJson } from "./json-argument.js";
import type { Narrowed } from "./narrowed.js";
import { jsonb, type Queryable } from "./query.js";
import type { SharedConnections } from "./shared-connections.js";

/** A worker's hold on a turn. A write is refused unless its fence is the turn's current one. */
export interface TurnHold {
  turnId: string;
  fence: number;
}

export interface RunningCall {
  id: string;
  name: string;
  kind: "worker" | "sql";
  toolCallId: string;
  input: Json;
  /** Set when the call may run only with this parsed input, as after an approval. */
  checked: { input: Json } | null;
  /** Its step's inputs were too large to travel with other turns' states. `readCalls` has them. */
  unread: boolean;
}

/** A hook that the database knows of. */
export interface BoundHook {
  /** A name, or `*`. */
  agent: string;
  kind: "prepare" | "review";
  /** A SQL function's name, or `file` for a review in the config file of a running worker. */
  handler: string;
  timeoutMs: number | null;
}

export interface TurnState extends TurnHold {
  tenantId: string;
  conversation: Identity;
  requester: Identity | null;
  branchId: string | null;
  /** The forum at the top, if the conversation is a child. */
  rootId: string | null;
  actorId: string;
  monologueId: string;
  lastSeq: number;
  /** Tells the message at `lastSeq` from one that took its place after a failover. */
  lastMessageAt: string | null;
  /** Changes when commits may have been lost, and versions reused. Whatever is kept between turns is keyed by it. */
  epoch: string;
  /** Rises when an entry changes, such as by erasure. */
  historyVersion: number;
  steps: number;
  stepsBeforeRetry: number;
  failures: number;
  /** Tries of this step that met an outage. They are not among its failures. */
  outages: number;
  /** How long ago the first of them was, or the step first had to wait for a provider. */
  delayedMs: number | null;
  /** How many of its workers have died since it last stored something, and for how many of those it is blamed. */
  crashes: number;
  charges: number;
  /** Work on the monologue that a capability is to do before the next step. */
  chores: string[];
  /** The turn answers nothing, and ends with its last chore. */
  onlyChores: boolean;
  definitionVersion: number;
  /** The calls that this worker must run before the next model step. */
  calls: RunningCall[] | null;
  /** Those that apply to the agent, in order. */
  hooks: BoundHook[] | null;
  /** Some of the monologue's last entries. */
  latest: MonologueEntry[] | null;
}

export interface CallResult {
  callId: string;
  output: Json;
  isError: boolean;
  endsTurn?: boolean;
  quotes?: string[];
  attachments?: (Attachment | UploadedAttachment)[];
}

type KindOf<Name> = Name extends `${infer Kind}_change` ? Kind : never;
type Fields<Row> = { [Key in Exclude<keyof Row, "turnId">]?: Row[Key] };

/** One kind for each type `KIND_change` in SQL, which the function `apply_KIND` stores. */
export type TurnChange = {
  [Kind in KindOf<keyof Composites>]: { kind: Kind } & Fields<Composites[`${Kind}_change`]>;
}[KindOf<keyof Composites>];

type Claimed = Narrowed<"yoke_private.turns_claim", { states: TurnState[]; more: boolean }>;

export async function claimTurns(db: Queryable, claim: Args<"yoke_private.turns_claim">): Promise<Claimed> {
  try {
    return await shrinking(
      claim.max ?? 1,
      (max) => call(db, "yoke_private.turns_claim", { ...claim, max }) as Promise<Claimed>,
    );
  } catch (error) {
    if (isBatchFault(error)) await call(db, "yoke_private.turns_set_aside", { workerId: claim.workerId });
    throw error;
  }
}

export async function readCalls(db: Queryable, turnId: string): Promise<RunningCall[]> {
  return ((await call(db, "yoke_private.calls_running", { turnId, whole: true })) ?? []) as RunningCall[];
}

export interface Commit {
  hold: TurnHold;
  tenantId: string;
  /** Stored in order, if the hold is still good. */
  changes: TurnChange[];
  /** Stored in any case. */
  facts: TurnChange[];
}

/** `busy` when another transaction holds the monologue; `over` when the turn has ended, parked or changed hands. */
export type Committed = TurnState | "busy" | "over";

type Answer = Narrowed<"yoke_private.turns_commit", { states: TurnState[]; busy: string[] | null }>;

/** A change as it travels. */
interface Item {
  kind: string;
  json: string;
}

/** A commit that is longer would hold up the turns that share its transaction. */
const mergedCharacters = 32_000;

/** Stores the commits of concurrent turns in shared transactions. Sending one twice stores it once. */
export function mergeCommits(db: Queryable, bulkDb: SharedConnections): (commit: Commit) => Promise<Committed> {
  const shared = commitBatcher(db);
  return ({ hold, tenantId, changes, facts }) => {
    const { turnId, fence } = hold;
    const toItem = (change: TurnChange): Item => ({ kind: change.kind, json: jsonb({ turnId, fence, ...change }) });
    const items = changes.map(toItem);
    const json = items.map((item) => item.json).join();
    const batcher = json.length > mergedCharacters ? commitBatcher(bulkDb(tenantId)) : shared;
    return batcher.add({ hold, json, changes: items, facts: facts.map(toItem) });
  };
}

function commitBatcher(db: Queryable) {
  return new Batcher<{ hold: TurnHold; json: string; changes: Item[]; facts: Item[] }, Committed>(async (batch) => {
    const commits = batch.map(({ item }) => item);
    const { states, busy } = (await call(db, "yoke_private.turns_commit", {
      holds: commits.map(({ hold }) => hold),
      changes: byKind(commits.map(({ changes }) => changes)),
      facts: byKind(commits.flatMap(({ facts }) => facts.map((fact) => [fact]))),
    })) as Answer;
    const byTurn = new Map(states.map((state) => [state.turnId, state]));
    for (const { item, resolve } of batch) {
      const { turnId, fence } = item.hold;
      const state = byTurn.get(turnId);
      resolve(state?.fence === fence ? state : busy?.includes(turnId) ? "busy" : "over");
    }
  });
}

/** Every list's first item, then every second one, and so on, gathered by kind so that one call stores many. */
function byKind(lists: Item[][]): EncodedJson {
  const rounds: Map<string, string[]>[] = [];
  for (const list of lists) {
    for (const [position, { kind, json }] of list.entries()) {
      rounds[position] ??= new Map();
      if (!rounds[position].get(kind)?.push(json)) rounds[position].set(kind, [json]);
    }
  }
  // In one order of kinds, so that two workers take shared rows in the same order.
  const groups = rounds.flatMap((round) => [...round].sort(([a], [b]) => (a < b ? -1 : 1)));
  return new EncodedJson(`[${groups.map(([kind, items]) => `{"kind":"${kind}","items":[${items}]}`)}]`);
}
