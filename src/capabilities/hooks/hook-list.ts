import type { TurnResources } from "../../actors/turn/dependencies.js";
import type { Step } from "../../actors/turn/step/step.js";
import { fileHooks } from "../../agents/file-hooks.js";
import { withDeadline } from "../../core/deadline.js";
import type { HookKind, PrepareContext, ReviewContext } from "../../core/hooks.js";
import { retryTransient } from "../../db/faults.js";
import { runSqlHook } from "../../db/hooks.js";
import type { BoundHook } from "../../db/turns.js";
import type { Facts } from "./context.js";

type Contexts = { prepare: PrepareContext; review: ReviewContext };

/** A hook from any source. */
export interface Hook<Kind extends HookKind> {
  /** As the database knows it: a SQL function's name, or `file`. */
  handler: string;
  /** Gives what the hook returned, still unchecked, or `dropped`. Throws what it threw, or at its deadline. */
  run(facts: Facts<Contexts[Kind]>): Promise<unknown>;
}

export const inFile = "file";

const connectionWaitMs = 60_000;
const queryCanceled = "57014";

/** The answer of a SQL hook that was unbound after the step began. */
export const dropped = Symbol("dropped");

/** A step's hooks in order: the file's defaults, the agent's own, SQL for all agents, SQL by name. */
export function hooksOf<Kind extends HookKind>(worker: TurnResources, step: Step, kind: Kind): Hook<Kind>[] {
  const own = fileHooks(worker.config, step.agent.name, kind) as ((context: object) => unknown)[];
  const bound = step.turn.hooks?.filter((hook) => hook.kind === kind && hook.handler !== inFile) ?? [];
  return [
    ...own.map(
      (hook): Hook<Kind> => ({
        handler: inFile,
        run: (facts) => inTime(worker.config.hookTimeoutMs, step, async (signal) => hook({ ...facts, signal })),
      }),
    ),
    ...bound.map((hook) => sqlHook<Kind>(worker, step, hook)),
  ];
}

function sqlHook<Kind extends HookKind>(worker: TurnResources, step: Step, bound: BoundHook): Hook<Kind> {
  const ms = bound.timeoutMs ?? worker.config.hookTimeoutMs;
  const hook: Hook<Kind> = {
    handler: bound.handler,
    // The server keeps to the hook's own deadline, so a queue for a connection holds no reply.
    run: (facts) =>
      inTime(Math.min(ms + connectionWaitMs, 2 ** 31 - 1), step, (signal) =>
        retryTransient(() => attempt(facts, signal), signal),
      ),
  };

  async function attempt(facts: object, signal: AbortSignal): Promise<unknown> {
    const answer = await runSqlHook(worker.toolDb(step.turn.tenantId, signal), bound, facts, ms);
    if (!answer) return dropped;
    // Another function may have been bound meanwhile.
    hook.handler = answer.handler;
    if (answer.error === undefined) return answer.result;
    if (answer.code === queryCanceled) throw timedOut(ms);
    // In the form of the server's own, so that a deadlock is tried again.
    throw Object.assign(new Error(answer.error), { code: answer.code, severity: "ERROR" });
  }
  return hook;
}

function inTime(ms: number, { signal }: Step, work: (signal: AbortSignal) => Promise<unknown>): Promise<unknown> {
  return withDeadline({ ms, signal, expired: () => timedOut(ms) }, work);
}

const timedOut = (ms: number) => new Error(`it timed out after ${ms} ms`);

/** Names a hook in an error or a reason. */
export function describeHook(kind: HookKind, { handler }: { handler: string }): string {
  return handler === inFile ? `The config file's ${kind} hook` : `The ${kind} hook ${handler}`;
}
