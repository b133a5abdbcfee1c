import assert from "node:assert/strict";
import { medianMs } from "../lib/measure.js";
import { toolCalls } from "../lib/scene.js";
import { textBody } from "../lib/stack.js";

export async function run({ start, compare }) {
  const agents = {
    agent: { model: async () => toolCalls(1, "transfer_to_billing", {}), handoffs: ["billing"] },
    billing: { model: async () => textBody("done"), contextTokens: 1_000_000 },
  };
  const scene = await start({ config: { agents } });
  const billing = await scene.tenant.agents.create("billing");

  /** The median time of `act` in forums with so many messages. */
  async function timeIn(size, act) {
    const forums = [];
    while (forums.length < 4) {
      const forum = await scene.openQuietForum();
      await scene.fill(forum, size);
      forums.push(await scene.addAgent(forum));
    }
    await scene.settled();
    return medianMs((index) => act(forums[index]), 3);
  }
  await compare("a post that is handed over, to its answer", "messages", [50, 1000], (size) =>
    timeIn(size, async (forum) => assert.equal(await scene.turn(forum, "Invoice?"), "done")),
  );
  await compare("agent_handoff", "messages", [50, 1000], (size) =>
    timeIn(size, async ({ id, agentId }) =>
      assert.equal((await scene.tenant.agents.handoff(id, agentId, billing.id)).actorId, billing.id),
    ),
  );
}
