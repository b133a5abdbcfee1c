// Decides which functions TypeScript can call, and the shape of their arguments and results.
import { camelCase, isComposite, isJson } from "./typescript.js";

const inputsOf = ({ parameters }) => parameters.filter(({ mode }) => "ibv".includes(mode));
const outputsOf = ({ parameters }) => parameters.filter(({ mode }) => "obt".includes(mode));

function canSend({ name, mode, type }) {
  const isList = Boolean(type.element);
  const item = type.element ?? type;
  return name && mode !== "v" && item.kind !== "p" && !isComposite(item) && !(isList && isJson(item));
}

function canRead(entry) {
  const { returns } = entry;
  if (returns.kind === "p") return returns.name === "void" || outputsOf(entry).length > 0;
  return !(returns.element && isComposite(returns.element));
}

/** `call` works the SQL name out from the key, which saves it a table of every parameter. */
function keyOf(entry, name) {
  const prefix = entry.schema === "yoke" ? "" : "p_";
  if (new RegExp(`^${prefix}[a-z][a-z0-9]*(_[a-z][a-z0-9]*)*$`).test(name)) return camelCase(name.slice(prefix.length));
  throw new Error(
    `Name parameter ${name} of ${entry.fullName} like ${prefix}tenant_id: each word starts with a letter.`,
  );
}

function describe(entry) {
  const { fullName, isSet, returns, defaults } = entry;
  const inputs = inputsOf(entry);
  const args = inputs.map(({ name, type }, index) => {
    return { key: keyOf(entry, name), type, isOptional: index >= inputs.length - defaults };
  });
  // PostgreSQL itself spreads a composite that is the only output.
  const outputs = isComposite(returns) ? [] : outputsOf(entry);
  const gives = isComposite(returns) || outputs.length > 0 ? "row" : returns.name === "void" ? "nothing" : "value";
  return { fullName, args, gives, isSet, returns, outputs };
}

export function callableFunctions({ functions }) {
  const callable = functions.filter((entry) => inputsOf(entry).every(canSend) && canRead(entry));
  const overloaded = callable.find(({ fullName }, index) => fullName === callable[index - 1]?.fullName);
  if (overloaded) throw new Error(`${overloaded.fullName} is overloaded, so its name has no one type. Rename one.`);
  return callable.map(describe);
}
