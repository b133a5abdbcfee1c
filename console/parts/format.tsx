import type { Conversation } from "../../src/core/records.js";
import type { Wire } from "../data/api.js";

/** Ids begin with their time, so it is the end that tells them apart. */
export const shortId = (id: string): string => id.slice(-6);

export function titleOf({ id, key, metadata }: Wire<Conversation>): string {
  const named = [metadata.title, metadata.name, key].find((name) => typeof name === "string" && name.trim());
  return (named as string | undefined) ?? `Conversation ${shortId(id)}`;
}

export const count = (amount: number, noun: string): string =>
  `${amount.toLocaleString()} ${noun}${amount === 1 ? "" : "s"}`;

export const tokens = (input: number, output: number): string =>
  `${input.toLocaleString()} tokens in, ${output.toLocaleString()} out`;

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  return ms < 3_600_000 ? `${Math.round(ms / 60_000)} min` : `${(ms / 3_600_000).toFixed(1)} h`;
}

export function elapsed({ startedAt, finishedAt }: Record<"startedAt" | "finishedAt", string | null>): string | null {
  return startedAt && finishedAt ? duration(Date.parse(finishedAt) - Date.parse(startedAt)) : null;
}

export function fileSize(bytes: number): string {
  if (bytes < 1000) return count(bytes, "byte");
  return bytes < 1e6 ? `${Math.round(bytes / 1000)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** Joins the facts that there are. */
export const facts = (...all: (string | false | null | undefined)[]): string => all.filter(Boolean).join(" · ");

const today = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const otherDay = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export function Time({ at }: { at: string }) {
  const date = new Date(at);
  return (
    <time dateTime={at} title={at}>
      {(date.toDateString() === new Date().toDateString() ? today : otherDay).format(date)}
    </time>
  );
}
