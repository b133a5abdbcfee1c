import { fieldsOf } from "../../../core/fields.js";

const maxCharacters = 2000;

/** The words in an error body, in any of the forms that servers give it. Echoes of the request are left out. */
export function reasonIn(body: unknown, depth = 0): string {
  const within = (value: unknown) => (depth < 8 ? reasonIn(value, depth + 1) : "");
  if (typeof body === "string") {
    const json = parsed(body);
    return json ? within(json) : words(body);
  }
  if (typeof body !== "object") return "";
  if (Array.isArray(body)) return body.slice(0, 5).map(within).filter(Boolean).join("; ");
  const { error, metadata, message, Message, detail, msg, loc, title } = fieldsOf(body);
  // pydantic names the field apart from the fault.
  if (typeof msg === "string") return words(Array.isArray(loc) ? `${loc.filter(isName).join(".")}: ${msg}` : msg);
  // A router's own message only says that its provider failed, and a flat body's `error` is only the status's name.
  const { raw } = fieldsOf(metadata);
  const places = typeof error === "string" ? [raw, message, detail, error] : [raw, error, message, Message, detail];
  for (const place of [...places, title]) {
    const reason = within(place);
    if (reason) return reason;
  }
  return "";
}

function isName(value: unknown): boolean {
  return typeof value !== "object";
}

function parsed(text: string): unknown {
  try {
    return /^\s*[{[]/.test(text) ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

function words(text: string): string {
  const start = text.slice(0, maxCharacters).trim();
  // A gateway's page.
  if (start.startsWith("<")) return /<title>([^<]*)/i.exec(start)?.[1] ?? "";
  // llama.cpp quotes the template before the fault.
  return start.split("Jinja Exception: ").at(-1) as string;
}
