import { DBOS } from "@dbos-inc/dbos-sdk";
import { fakeModel } from "./model.js";
import { body } from "./store.js";

// History is read inside the model step, so it is not copied into a checkpoint.
export async function launch({ databaseUrl, modelMs }, { pool, insert, history }, insertReply = insert) {
  const workflow = DBOS.registerWorkflow(
    async (conversation, text) => {
      const turnId = DBOS.workflowID;
      await DBOS.runStep(() => insert([conversation, `${turnId}:user`, "user", body(text)]), { name: "store" });
      const reply = await DBOS.runStep(async () => fakeModel(await history(conversation), modelMs), { name: "model" });
      await DBOS.runStep(() => insertReply([conversation, `${turnId}:reply`, "agent", body(reply)]), {
        name: "storeReply",
      });
      return reply;
    },
    { name: "turn" },
  );
  DBOS.setConfig({
    name: "peers",
    systemDatabaseUrl: databaseUrl,
    systemDatabasePool: pool,
    enableOTLP: false,
    tracingEnabled: false,
    logLevel: "error",
  });
  await DBOS.launch();
  return workflow;
}
