// The composite types of yoke_private, as the JSON from which SQL fills them.
import { readCatalog } from "../sql-types/catalog.js";
import { isOwnComposite, orNull, quoted, sentType } from "../sql-types/typescript.js";

export const path = "src/db/generated/composites.ts";

export async function generate(db) {
  const entries = (await readCatalog(db)).types.filter(isOwnComposite).map(({ name, columns }) => {
    const fields = (columns ?? []).map((column) => `${quoted(column.name)}: ${orNull(sentType(column.type))}`);
    return `${quoted(name)}: ${fields.length > 0 ? `{ ${fields.join("; ")} }` : "Record<never, never>"};`;
  });
  return `
    /** The composite types of \`yoke_private\` as JSON, with their attributes named exactly as in SQL. */
    export interface Composites {\n${entries.join("\n")}\n}`;
}
