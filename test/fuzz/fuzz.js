import { runInNewContext } from "node:vm";
import fc from "fast-check";

const seconds = Number(process.env.FUZZ_SECONDS ?? 0);
const seed = Number(process.env.FUZZ_SEED ?? (seconds ? Date.now() % 2 ** 31 : 13));

/** The timeout for a file or a test that fuzzes. */
export const timeout = 300_000 + 3000 * seconds;

/** Checks `runs` inputs from a fixed seed or, with FUZZ_SECONDS, as many as fit from a new one. */
export async function fuzz(t, inputs, { runs, examples }, check) {
  const length = seconds ? { numRuns: Infinity, interruptAfterTimeLimit: 1000 * seconds } : { numRuns: runs };
  const property = fc.asyncProperty(inputs, async (input) => {
    await check(input);
    // Otherwise a check that waits for nothing would keep the time limit's timer from firing.
    await new Promise(setImmediate);
  });
  const result = await fc.check(property, {
    seed,
    endOnFailure: true,
    examples: examples?.map((one) => [one]),
    ...length,
  });
  const input = result.counterexample && fc.stringify(result.counterexample[0]).slice(0, 2000);
  t.same(
    { input, error: result.errorInstance },
    { input: null, error: null },
    `${result.numRuns} inputs, seed ${seed}`,
  );
  t.ok(result.numRuns >= Math.min(runs, 20), "it ran");
}

/**
 * Recipes for text of these pieces, with some runs of them repeated many times, which is what makes a parser slow.
 * A recipe is short enough to print, and `textFrom` carries it out.
 */
export function recipes(pieces, maxLength) {
  const piece = fc.oneof(
    { weight: 12, arbitrary: fc.constantFrom(...pieces) },
    fc.string({ unit: "binary", maxLength: 2 }),
  );
  const run = fc.array(piece, { minLength: 1, maxLength: 4 }).map((chosen) => chosen.join(""));
  const length = fc.oneof({ weight: 6, arbitrary: fc.constant(0) }, fc.constantFrom(0.001, 0.02, 0.3, 0.45, 0.95));
  const stretch = fc
    .tuple(run, length)
    .map(([text, share]) => [text, Math.ceil((share * maxLength) / (text.length || 1)) || 1]);
  return fc.array(stretch, { maxLength: 8 }).map((stretches) => ({ stretches, maxLength }));
}

export function textFrom({ stretches, maxLength }) {
  return stretches
    .map(([text, times]) => text.repeat(times))
    .join("")
    .slice(0, maxLength);
}

/** Fails if `work` takes more of this process's CPU than the cap. That does not depend on what else the machine does. */
export async function withinCpu(capMs, work) {
  const before = process.cpuUsage();
  const result = await work();
  const { user, system } = process.cpuUsage(before);
  if (user + system > 1000 * capMs) throw new Error(`It took ${(user + system) / 1000} ms of CPU`);
  return result;
}

/** Stops a synchronous call that would never return. */
export const unlessHung = (work) => runInNewContext("work()", { work }, { timeout: 60_000 });

/** A connection whose statements have a cap on time. `attempt` gives a row, or nothing if Yoke refused the input. */
export async function cappedSql(db, cap) {
  const connection = await db.connect();
  await connection.query(`set statement_timeout = '${cap}'`);
  return async function attempt(sql, values) {
    const storable = values.map((value) => (typeof value === "string" ? value.replaceAll("\0", "") : value));
    try {
      return (await connection.query(sql, storable)).rows[0];
    } catch (error) {
      if (!["YK400", "YK413"].includes(error.code)) throw error;
    }
  };
}
