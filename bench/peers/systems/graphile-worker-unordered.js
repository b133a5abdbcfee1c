import { startPipeline } from "../lib/graphile.js";

export function start(options) {
  const concurrentJobs = options.modelMs ? options.conversations : 100;
  return startPipeline(options, {
    queueName: () => null,
    worker: {
      concurrentJobs,
      localQueue: { size: Math.max(500, concurrentJobs + 1) },
      completeJobBatchDelay: 50,
      failJobBatchDelay: 50,
    },
  });
}
