import { setMaxListeners } from "node:events";

interface Deadline {
  ms: number;
  signal: AbortSignal;
  expired(): Error;
}

/** Rejects at the deadline or on abort even if `work` ignores the signal that it is given, or when it stops. */
export function withDeadline<Result>(
  { ms, signal, expired }: Deadline,
  work: (signal: AbortSignal, stop: (reason: unknown) => void) => Promise<Result>,
): Promise<Result> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const controller = new AbortController();
    const release = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", onAbort);
    };
    const stop = (reason: unknown) => {
      release();
      reject(reason);
      controller.abort(reason);
    };
    const onAbort = () => stop(signal.reason);
    const timer = setTimeout(() => stop(expired()), ms);
    // The parallel calls of a step share one signal, which is no leak.
    setMaxListeners(0, signal);
    signal.addEventListener("abort", onAbort);
    work(controller.signal, stop).then(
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
