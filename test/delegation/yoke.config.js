// A worker that kills itself in the model call of the agent and step that DIE names.
import { answering, ask, relaying, resultsOf } from "./team.js";

const mortal = (script) => async (request) => {
  const place = `${request.context.agent} ${resultsOf(request).length > 0 ? "answers" : "starts"}`;
  if (process.env.DIE === place) process.kill(process.pid, "SIGKILL");
  const answer = script(request);
  return { parts: typeof answer === "string" ? [{ type: "text", text: answer }] : answer };
};

export default {
  agents: {
    lead: { model: mortal(relaying(ask("leaf", "a", "1"), ask("leaf", "b", "2"))), agents: ["leaf"] },
    leaf: { model: mortal(answering) },
  },
};
