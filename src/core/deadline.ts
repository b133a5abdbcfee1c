import { setMaxListeners } from "node:events";

interface Deadline {
  ms: number;
  signal: AbortSignal;
  expired(): Error;
}

/** Keeps the time of a wait from counting towards the deadline. One wait at a time. */
type Untimed = (wait: Promise<void>) => Promise<void>;

/** Rejects at the deadline or on abort even if `work` ignores the signal that it is given, or when it stops. */
export function withDeadline<Result>(
  { ms, signal, expired }: Deadline,
  work: (signal: AbortSignal, stop: (reason: unknown) => void, untimed: Untimed) => Promise<Result>,
): Promise<Result> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const controller = new AbortController();
    let isOver = false;
    const release = () => {
      isOver = true;
      clearTimeout(timer);
      signal.removeEventListener("abort", onAbort);
    };
    const stop = (reason: unknown) => {
      release();
      reject(reason);
      controller.abort(reason);
    };
    const onAbort = () => stop(signal.reason);
    const expire = () => stop(expired());
    let timer = setTimeout(expire, ms);
    let endsAt = performance.now() + ms;
    const untimed: Untimed = (wait) => {
      const leftMs = Math.max(0, endsAt - performance.now());
      clearTimeout(timer);
      return wait.finally(() => {
        endsAt = performance.now() + leftMs;
        if (!isOver) timer = setTimeout(expire, leftMs);
      });
    };
    // The parallel calls of a step share one signal, which is no leak.
    setMaxListeners(0, signal);
    signal.addEventListener("abort", onAbort);
    work(controller.signal, stop, untimed).then(
      (result) => {
        release();
        resolve(result);
      },
      (error) => {
        release();
        reject(error);
      },
    );
  });
}
