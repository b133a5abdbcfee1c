// The TypeScript type of a PostgreSQL type, on its way in and on its way out.
const both = { bool: "boolean", int2: "number", int4: "number", int8: "number", float4: "number", float8: "number" };
const instant = "Date | string";
const sent = {
  ...both,
  ...{
    numeric: "number | string",
    timestamptz: instant,
    timestamp: instant,
    date: instant,
    bytea: "Uint8Array | string",
  },
};

// As src/db/query.ts and pg's default parsers give them.
const read = {
  ...both,
  ...{ text: "string", varchar: "string", name: "string", uuid: "string", numeric: "number" },
  ...{ timestamptz: "Date", timestamp: "Date", date: "string", bytea: "Uint8Array" },
};
const readInArray = { ...read, int8: "string", numeric: "number", name: undefined };

export const isJson = (type) => type.name === "json" || type.name === "jsonb";
export const isComposite = (type) => type.kind === "c";
export const camelCase = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
export const orNull = (text) => (text === "unknown" ? text : `${text} | null`);
export const quoted = JSON.stringify;

const union = (type) => type.labels.map((label) => quoted(label)).join(" | ");

/** For an argument, or an attribute of a composite that travels as JSON. Any type can be sent as its text. */
export function sentType(type) {
  if (type.element) return `readonly (${sentType(type.element)})[]`;
  if (isJson(type)) return "unknown";
  if (isComposite(type)) return isOwnComposite(type) ? `Composites[${quoted(type.name)}]` : "unknown";
  return type.kind === "e" ? union(type) : (sent[type.name] ?? "string");
}

export function readType(type) {
  if (type.element) return readInArray[type.element.name] ? `${readInArray[type.element.name]}[]` : "unknown";
  return type.kind === "e" ? union(type) : (read[type.name] ?? "unknown");
}

export const isOwnComposite = (type) => type.schema === "yoke_private" && type.relation === "c";

/** The catalogue knows `not null` only for a table's columns. */
export function rowType(columns) {
  const fields = columns.map(({ name, type, notNull }) => {
    return `${quoted(camelCase(name))}: ${notNull ? readType(type) : orNull(readType(type))}`;
  });
  return `{ ${fields.join("; ")} }`;
}
