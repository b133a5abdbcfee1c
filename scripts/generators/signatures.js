// The little that `call` must know about each function at run time.
import { callableFunctions } from "../sql-types/callable.js";
import { readCatalog } from "../sql-types/catalog.js";
import { isComposite, isJson, quoted } from "../sql-types/typescript.js";

export const path = "src/db/generated/signatures.ts";

function signature({ args, gives, isSet, outputs }) {
  const json = args.filter(({ type }) => isJson(type)).map(({ key }) => key);
  const columns = outputs.map(({ name, type }) => (isComposite(type) ? `("${name}").*` : `"${name}"`));
  return {
    gives: isSet && gives !== "nothing" ? `${gives}s` : gives,
    json: json.length > 0 ? json : undefined,
    columns: outputs.some(({ type }) => isComposite(type)) ? columns.join(", ") : undefined,
  };
}

export async function generate(db) {
  const entries = callableFunctions(await readCatalog(db)).map((entry) => {
    return `${quoted(entry.fullName)}: ${JSON.stringify(signature(entry))},`;
  });
  return `import type { FunctionName, Signature } from "../call.js";

    export const signatures: Record<FunctionName, Signature> = {\n${entries.join("\n")}\n};`;
}
