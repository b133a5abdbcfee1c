import { withDeadline } from "../../core/deadline.js";
import { loggable } from "../../core/log.js";
import type { TurnContext } from "../../core/model.js";
import { Failure } from "./failure.js";
import { type HeaderValues, headerValues, type ServerSettings } from "./settings.js";

/** Null if the server is not for this caller. What the app's function throws may hold a secret, and goes no further. */
export async function headersFor(
  { headers = {} }: ServerSettings,
  context: TurnContext,
  ms: number,
  signal: AbortSignal,
): Promise<HeaderValues | null> {
  if (typeof headers !== "function") return headers;
  const failure = (detail: string) => new Failure("could not be given its headers", { detail });
  const expired = () => failure(`The function took more than ${ms} ms`);
  const given = await withDeadline({ ms, signal, expired }, async () => {
    try {
      return await headers(context);
    } catch (thrown) {
      const { error, at } = loggable(thrown);
      throw failure(`The function threw ${error} at ${at}`);
    }
  });
  const parsed = headerValues.nullable().safeParse(given);
  if (!parsed.success) throw failure("The function must return null, or an object of valid headers as strings");
  return parsed.data;
}
