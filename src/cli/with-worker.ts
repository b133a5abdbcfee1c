import type { WorkerOptions } from "../index.js";
import type { Settings } from "./settings.js";

/** Runs a worker for as long as `work` lasts. A worker that stops by itself aborts `stop`, and its reason is thrown. */
export async function withWorker(
  { logLevel, ...options }: WorkerOptions & Pick<Settings, "logLevel">,
  stop: AbortController,
  work: () => Promise<unknown>,
): Promise<void> {
  const [{ startWorker }, { pino }] = await Promise.all([import("../worker/start-worker.js"), import("pino")]);
  const worker = await startWorker({ ...options, logger: pino({ level: logLevel ?? "info" }, process.stderr) });
  void worker.stopped.then(() => stop.abort());
  try {
    if (!stop.signal.aborted) await work();
  } finally {
    await worker.stop();
  }
  const reason = await worker.stopped;
  if (reason) throw reason;
}
