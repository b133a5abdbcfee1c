// Finds out what the pending steps do by running them on an empty copy of Yoke's schemas, under other names.
// That locks none of the real tables, and the caller's rollback removes the copy.
import type pg from "pg";
import { type CatalogObject, listObjects } from "./catalog.js";
import { foundationSql } from "./migration-script.js";
import type { Step } from "./migration-steps.js";
import { block, runWhole } from "./step-sql.js";

const COPY = "yoke_rehearsal";
const toCopy = (sql: string) => sql.replace(/\byoke(?=(_private|_worker)?\b)/g, COPY);
const fromCopy = (name: string) => name.replaceAll(COPY, "yoke");

export interface Rehearsal {
  /** Yoke's own objects, before the pending steps. */
  own: CatalogObject[];
  /** Those of them that a step drops, and the columns that change type. */
  removed: CatalogObject[];
  /** What the steps create, alter or replace. */
  written: CatalogObject[];
  /** The tables and views that each step alters. */
  locks: Map<Step, string[]>;
}

/** The objects in `these` that are not in `those`, when compared by address and by `field`. */
function missingFrom(those: CatalogObject[], these: CatalogObject[], field: "shape" | "version"): CatalogObject[] {
  const fields = new Map(those.map((object) => [object.address, object[field]]));
  return these.filter((object) => fields.get(object.address) !== object[field]);
}

/** Call it in a transaction that will be rolled back. */
export async function rehearse(client: pg.Client, done: Step[], pending: Step[]): Promise<Rehearsal> {
  const run = (step: Step) => client.query(toCopy(block(runWhole(step))));
  const look = async () =>
    (await listObjects(client, COPY)).map((object) => ({
      ...object,
      key: fromCopy(object.key),
      claim: object.claim && fromCopy(object.claim),
      relation: object.relation && fromCopy(object.relation),
    }));

  await client.query(`set local jit = off; ${toCopy(foundationSql())}`);
  for (const step of done) await run(step);
  const own = await look();

  const written: CatalogObject[] = [];
  const locks = new Map<Step, string[]>();
  let before = own;
  for (const step of pending) {
    await run(step);
    const after = await look();
    const writes = missingFrom(before, after, "version");
    const touched = new Set([...writes, ...missingFrom(after, before, "version")].map(({ relation }) => relation));
    const existing = new Set(before.flatMap(({ relation }) => (relation && touched.has(relation) ? [relation] : [])));
    // A query locks a view before the tables behind it, so the same order meets fewer of them half-way.
    const views = before.flatMap(({ key, relation }) => (relation && key === `view ${relation}` ? [relation] : []));
    locks.set(step, [...new Set([...views.filter((view) => existing.has(view)), ...existing])]);
    written.push(...writes);
    before = after;
  }
  return { own, removed: missingFrom(before, own, "shape"), written, locks };
}
