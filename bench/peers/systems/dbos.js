import { randomUUID } from "node:crypto";
import { DBOS } from "@dbos-inc/dbos-sdk";
import { launch } from "../lib/dbos.js";
import { INSERT, listenForReplies, NOTIFY_REPLY, openStore } from "../lib/store.js";

export async function start(options) {
  const store = await openStore(options.databaseUrl);
  const replies = await listenForReplies(store.pool);
  const insertReply = store.prepare("reply", `with m as (${INSERT} returning key, body) select ${NOTIFY_REPLY} from m`);
  const workflow = await launch(options, store, insertReply);
  // Queues are found only by polling. This configuration gets the batched dequeue across partitions.
  await DBOS.registerQueue("turns", { partitionConcurrency: 1, minPollingIntervalMs: 10 });
  return {
    async turn(conversation, text) {
      const workflowID = randomUUID();
      const reply = replies.expect(workflowID);
      const enqueueOptions = { queuePartitionKey: `${conversation}` };
      await DBOS.startWorkflow(workflow, { workflowID, queueName: "turns", enqueueOptions })(conversation, text);
      return reply;
    },
    async stop() {
      await DBOS.shutdown();
      replies.close();
      await store.pool.end();
    },
  };
}
