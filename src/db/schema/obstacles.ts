import type pg from "pg";
import { SetupError } from "../../core/errors.js";
import { listDependents, listFixedReturns, listObjects } from "./catalog.js";
import type { Rehearsal } from "./rehearsal.js";

/** Throws a SetupError that names each of the app's objects that the rehearsed steps would trip over or destroy. */
export async function assertNoObstacles(client: pg.Client, { own, removed, written }: Rehearsal): Promise<void> {
  const live = await listObjects(client, "yoke");
  const ownKeys = new Set(own.map(({ key }) => key));
  const obstacles = new Map<string, string>();

  const claims = new Set(written.map(({ claim }) => claim));
  const namesakes = live.filter(({ key, claim }) => !ownKeys.has(key) && claim !== null && claims.has(claim));
  for (const { key, claim, relation } of namesakes) {
    const isPartOfAnother = claim !== relation && namesakes.some((other) => other.claim === relation);
    if (!isPartOfAnother) obstacles.set(key, "has a name that Yoke now needs");
  }

  const removedKeys = new Set(removed.map(({ key }) => key));
  const doomed = new Map(live.filter(({ key }) => removedKeys.has(key)).map(({ address, key }) => [address, key]));
  for (const { key, needs } of await listDependents(client, [...doomed.keys()])) {
    if (ownKeys.has(key) || obstacles.has(key)) continue;
    obstacles.set(key, `depends on ${doomed.get(needs)}, which the upgrade drops or changes`);
  }

  const widened = written.flatMap(
    ({ key, relation }) => (key.startsWith("view column") && !ownKeys.has(key) ? relation : null) ?? [],
  );
  for (const { key, view } of await listFixedReturns(client, widened)) {
    if (!ownKeys.has(key)) obstacles.set(key, `returns the rows of ${view}, which gain a column`);
  }

  if (obstacles.size === 0) return;
  const list = [...obstacles].map(([key, reason]) => `${key} ${reason}`).join("; ");
  const fix = `Drop, rename or rewrite ${obstacles.size > 1 ? "them" : "it"}, and migrate again`;
  throw new SetupError(`Nothing was changed, because your ${list}. ${fix}.`);
}
