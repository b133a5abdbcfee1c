// The columns of each public table and view, and of whatever a callable function returns.
import { callableFunctions } from "../sql-types/callable.js";
import { readCatalog } from "../sql-types/catalog.js";
import { isComposite, quoted, rowType } from "../sql-types/typescript.js";

export const path = "src/db/generated/rows.ts";

export async function generate(db) {
  const catalog = await readCatalog(db);
  const functions = callableFunctions(catalog);
  const returned = new Set(functions.flatMap(({ returns, outputs }) => [returns, ...outputs.map(({ type }) => type)]));
  const relations = catalog.types.filter((type) => isComposite(type) && (type.schema === "yoke" || returned.has(type)));
  const rows = new Map(relations.map(({ fullName, columns }) => [fullName, columns]));
  for (const { fullName, outputs } of functions.filter(({ outputs }) => outputs.length > 0)) {
    if (rows.has(fullName)) throw new Error(`${fullName} names both a function and a relation. Rename one.`);
    const ownColumns = outputs.filter(({ type }) => !isComposite(type));
    rows.set(fullName, ownColumns);
  }
  const tables = relations.filter(({ relation }) => "rp".includes(relation));
  return `
    /** By relation, or by function for its OUT parameters. Outside tables, PostgreSQL never says what is not null. */
    export interface Rows {
      ${[...rows].map(([name, columns]) => `${quoted(name)}: ${rowType(columns)};`).join("\n")}
    }

    export type TableName = ${tables.map(({ fullName }) => quoted(fullName)).join(" | ")};`;
}
