import type { TurnScope } from "../../actors/turn/scope.js";
import type { PromptMemory } from "../../core/model.js";
import { call } from "../../db/call.js";
import { retryTransient } from "../../db/faults.js";
import type { Queryable } from "../../db/query.js";

export interface StoredMemory extends Omit<PromptMemory, "place"> {
  id: string;
  turnId: string | null;
}

/** What is personal and may be shown to a turn now. */
export interface View {
  personId: string;
  forgotten: number;
  departures: number;
  /** Oldest first. */
  memories: StoredMemory[];
}

/** Undefined unless the requester is the forum's one person. */
export async function readView(db: Queryable, scope: TurnScope, withMemories: boolean): Promise<View | undefined> {
  if (scope.turn.requester === null) return undefined;
  const read = () => call(db, "yoke_private.memory_view", { turnId: scope.turn.turnId, withMemories });
  return ((await retryTransient(read, scope.signal)) as unknown as View | null) ?? undefined;
}
