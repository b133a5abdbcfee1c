import { setTimeout as sleep } from "node:timers/promises";
import { type Context, createContext, Script } from "node:vm";
import { LRUCache } from "lru-cache";

/** Runs work that does not wait, and throws an `OverrunError` if it takes too long. */
export type TimeLimit = <Result>(work: () => Result) => Result;

export class OverrunError extends Error {}

/** Whose check it is. */
export interface Checker {
  tenantId: string;
  signal: AbortSignal;
}

/** A check may be this slow for free. Beyond that, a tenant's checks get one part in `share` of the worker's time. */
const freeMs = 1;
const share = 5;
/** So that one slow check, such as a schema's first, does not delay the next. */
const creditMs = 100;
/** On a busy machine the limit can pass while the work has hardly run. It then starts again, with more time. */
const stretches = [1, 3, 9];

const restsUntil = new LRUCache<string, number>({ max: 10_000 });
let runner: { script: Script; context: Context } | undefined;

/** Starts a check once its tenant may. All that it runs through `limit` may take `ms` in all. */
export async function withTimeLimit<Result>(
  { tenantId, signal }: Checker,
  ms: number,
  check: (limit: TimeLimit) => Result,
): Promise<Awaited<Result>> {
  const restMs = () => (restsUntil.get(tenantId) ?? 0) - creditMs - performance.now();
  while (restMs() > 0) await sleep(restMs(), undefined, { signal });

  let leftMs = ms;
  let isInside = false;
  return await check((work) => {
    if (isInside) return work();
    const spentMs = stopwatch();
    isInside = true;
    try {
      return stopAfter(leftMs, work);
    } finally {
      isInside = false;
      const slowMs = Math.max(0, spentMs() - freeMs);
      leftMs -= slowMs;
      if (slowMs > 0)
        restsUntil.set(tenantId, Math.max(restsUntil.get(tenantId) ?? 0, performance.now()) + slowMs * (share - 1));
    }
  });
}

/** A script's timeout is the one thing that stops a regular expression, or any other code, on this thread. */
function stopAfter<Result>(ms: number, work: () => Result): Result {
  runner ??= { script: new Script("work()"), context: createContext() };
  const { script, context } = runner;
  for (const stretch of ms > 0 ? stretches : []) {
    const spentMs = stopwatch();
    context.work = work;
    try {
      return script.runInContext(context, { timeout: Math.ceil(ms * stretch), displayErrors: false });
    } catch (error) {
      if ((error as NodeJS.ErrnoException | undefined)?.code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
      if (spentMs() > ms * 0.75) break;
    } finally {
      context.work = undefined;
    }
  }
  throw new OverrunError();
}

/** Counts only the time for which the process had a processor. */
function stopwatch(): () => number {
  const [startedAt, before] = [performance.now(), process.cpuUsage()];
  return () => {
    const { user, system } = process.cpuUsage(before);
    return Math.min(performance.now() - startedAt, (user + system) / 1000);
  };
}
