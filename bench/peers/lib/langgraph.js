import { AIMessage, HumanMessage } from "@langchain/core/messages";
import { END, START, StateGraph } from "@langchain/langgraph";
import { PostgresSaver } from "@langchain/langgraph-checkpoint-postgres";
import { fakeModel } from "./model.js";
import { createPool } from "./store.js";

export async function startGraph({ databaseUrl, modelMs }, state) {
  const checkpointer = new PostgresSaver(createPool(databaseUrl));
  await checkpointer.setup();
  const graph = new StateGraph(state)
    .addNode("agent", async ({ messages }) => ({
      messages: [
        new AIMessage(
          await fakeModel(
            messages.map((message) => message.content),
            modelMs,
          ),
        ),
      ],
    }))
    .addEdge(START, "agent")
    .addEdge("agent", END)
    .compile({ checkpointer });
  return {
    async turn(conversation, text) {
      const config = { configurable: { thread_id: `${conversation}` } };
      const { messages } = await graph.invoke({ messages: [new HumanMessage(text)] }, config);
      return messages.at(-1).content;
    },
    stop: () => checkpointer.end(),
  };
}
