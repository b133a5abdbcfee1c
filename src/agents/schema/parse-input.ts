import type { Json } from "../../core/body.js";
import { clip } from "../../core/clip.js";
import { messageOf } from "../../core/errors.js";
import { ExactNumber, isJsonObject, leavesOf, mapLeaves, rounded, wouldRound } from "../../core/json.js";
import { mapValues } from "../../core/json-schema.js";
import { storedBytes, toJson } from "../storable.js";
import type { AgentTool } from "../tool.js";
import { compileInput, type Outcome } from "./compile.js";
import { type Checker, OverrunError, withTimeLimit } from "./time-limit.js";

export type ParsedInput = { value: unknown; error?: undefined } | { error: string };

/** Far more than an honest check takes, and short enough that other turns hardly notice. */
const timeFor = (input: Json) => 100 + Math.min(storedBytes(input) / 2000, 500);

/** The value to call a tool with, or the words that tell the model why not. */
export async function parseInput(tool: AgentTool, input: Json, checker: Checker): Promise<ParsedInput> {
  try {
    const { prepare, takesExactNumbers } = compileInput(tool.input);
    // A TypeScript tool is offered a long number as a string. Elsewhere it stays a number, which only a check rounds.
    const isTypeScript = tool.execute !== undefined && !tool.takesJson;
    const isRounded = !isTypeScript && !takesExactNumbers;
    const given = isRounded ? rounded(input) : mapLeaves(input, isTypeScript ? longAsString : (leaf) => leaf);
    const check = prepare();
    const outcome = await withTimeLimit(checker, timeFor(input), (limit) => check(given, limit));
    if (isRounded && !outcome.faults) outcome.value = unrounded(toJson(outcome.value), input);

    const lost = isTypeScript || (isRounded && !outcome.faults) ? lostNumber(input, outcome) : undefined;
    const faults = outcome.faults ?? [];
    if (lost) return invalid([`${clip(lost, 20)} has more digits than this tool can take without rounding`, ...faults]);
    return outcome.faults ? invalid(faults) : { value: outcome.value };
  } catch (error) {
    checker.signal.throwIfAborted();
    if (!(error instanceof OverrunError)) return invalid([messageOf(error)]);
    return { error: "The tool did not run, because checking its input took too long. Is a value malformed?" };
  }
}

/** 1234567890123456800 prints as it was written, but the JavaScript number is 32 less. */
function isLong(leaf: Json): boolean {
  if (typeof leaf !== "number") return leaf instanceof ExactNumber;
  return Math.abs(leaf) > Number.MAX_SAFE_INTEGER && Math.abs(leaf) < 1e21 && `${BigInt(leaf)}` !== `${leaf}`;
}

const longAsString = (leaf: Json): Json => (isLong(leaf) ? String(leaf) : leaf);

/** Puts back each exact number that a check has left in its place. */
function unrounded(value: Json, given: Json | undefined): Json {
  if (given instanceof ExactNumber) return value === Number(given.digits) ? given : value;
  if (Array.isArray(value) && Array.isArray(given)) return value.map((item, at) => unrounded(item, given[at]));
  if (!isJsonObject(value) || !isJsonObject(given)) return value;
  return mapValues(value, (member, key) => unrounded(member, given[key]));
}

/** A long number that did not come through the check whole, or a string of digits that was coerced and so rounded. */
function lostNumber(input: Json, outcome: Outcome): string | undefined {
  const atRisk = leavesOf(input).filter((leaf) => isLong(leaf) || (typeof leaf === "string" && wouldRound(leaf)));
  if (atRisk.length === 0) return undefined;
  const kept = new Set(outcome.faults ? [] : leavesOf(toJson(outcome.value)).map(longAsString));
  const isLost = (leaf: Json) =>
    !kept.has(String(leaf)) && (typeof leaf !== "string" || kept.has(longAsString(Number(leaf))));
  return atRisk.find(isLost)?.toString();
}

function invalid(reasons: string[]): ParsedInput {
  return { error: clip(`The tool did not run, because its input is invalid. ${reasons.join("; ")}`, 500) };
}
