import { startPipeline } from "../lib/graphile.js";

export const start = (options) =>
  startPipeline(options, {
    queueName: (conversation) => `conversation:${conversation}`,
    worker: {
      concurrentJobs: options.modelMs ? options.conversations : 24,
      // One fetcher avoids contention on the queue rows. A larger size would break the order:
      // https://github.com/graphile/worker/issues/621
      localQueue: { size: 1 },
      // The next job's NOTIFY arrives while its queue is still locked, so only a poll finds it.
      pollInterval: 1,
    },
  });
