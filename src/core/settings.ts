import { z } from "zod";
import { SetupError } from "./errors.js";

/** `process.env`, or what stands in for it. */
export type Environment = Readonly<Record<string, string | undefined>>;

/** Fits a PostgreSQL integer and, as milliseconds, a timer. */
export const amount = z
  .int()
  .positive()
  .max(2 ** 31 - 1);

/** Parses, or throws the first fault as one line that starts with `subject`. */
export function parseSettings<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  subject: string,
): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new SetupError(`${subject}: ${describe(firstCause(result.error))}`.replace(/\s+/g, " "));
}

/** A misspelt key also causes the other faults, so it is the one to name. */
export function firstCause({ issues }: z.ZodError): z.core.$ZodIssue {
  return issues.find(({ code }) => code === "unrecognized_keys") ?? (issues[0] as z.core.$ZodIssue);
}

function describe(issue: z.core.$ZodIssue): string {
  if (issue.code === "unrecognized_keys") {
    const paths = issue.keys.map((key) => z.core.toDotPath([...issue.path, key]));
    return `unknown key ${paths.join(", ")}: remove it or correct its spelling`;
  }
  const { message } = issue.code === "invalid_key" ? (issue.issues[0] ?? issue) : issue;
  return issue.path.length > 0 ? `${z.core.toDotPath(issue.path)}: ${message}` : message;
}
