// The arguments and the result of each function that TypeScript can call.
import { callableFunctions } from "../sql-types/callable.js";
import { readCatalog } from "../sql-types/catalog.js";
import { isComposite, isJson, orNull, quoted, readType, sentType } from "../sql-types/typescript.js";

export const path = "src/db/generated/functions.ts";

function argsType({ args }) {
  const fields = args.map(({ key, type, isOptional }) => {
    return `${key}${isOptional ? "?" : ""}: ${isJson(type) ? "JsonArgument" : orNull(sentType(type))}`;
  });
  return args.length > 0 ? `{ ${fields.join("; ")} }` : "Record<never, never>";
}

function resultType({ fullName, gives, isSet, returns, outputs }) {
  if (gives === "nothing") return "undefined";
  const spread = outputs.filter(({ type }) => isComposite(type)).map(({ type }) => type.fullName);
  const rows = [isComposite(returns) ? returns.fullName : fullName, ...spread].map((name) => `Row<${quoted(name)}>`);
  const one = gives === "row" ? rows.join(" & ") : orNull(readType(returns));
  return isSet ? `(${one})[]` : one;
}

export async function generate(db) {
  const entries = callableFunctions(await readCatalog(db)).map((entry) => {
    return `${quoted(entry.fullName)}: { args: ${argsType(entry)}; result: ${resultType(entry)} };`;
  });
  return `import type { JsonArgument } from "../json-argument.js";
    import type { Row } from "../records.js";

    // Left out: procedures, trigger functions, and functions that return an array of composites or that take a
    // composite, an array of JSON values, or a polymorphic, variadic or unnamed parameter.
    export interface Functions {\n${entries.join("\n")}\n}`;
}
