import { resolveAgent } from "../../../dist/agents/definition.js";
import { textOf } from "../../../dist/core/body.js";
import { createModelResolver } from "../../../dist/models/index.js";
import { readConfig, schemas } from "../../../dist/tasks/configuration.js";
import { Transcript } from "../../agents/transcript.js";
import { startProviders } from "./index.js";

const input = { type: "object", properties: { city: { type: "string" } } };
const tools = { weather: { description: "The weather", input, execute: () => "" } };

export const weatherCall = (id = "call_1", more) => ({ id, name: "weather", input: '{"city":"Lima"}', ...more });

/** The doubles, a transcript, and agents that share one worker's models. */
export async function setUp(t, name, settings, host) {
  const double = await startProviders(t, host);
  const startWorker = (env = double.env) => {
    const resolveModel = createModelResolver(env);
    return (definition, stored = null) => {
      const helper = { model: double.models[name], instructions: "Be brief.", tools: ["weather"], ...definition };
      const config = readConfig({ agents: { helper }, tools });
      return resolveAgent({ name: "helper", config, schemas, stored, extraTools: {}, resolveModel });
    };
  };
  const agentWith = startWorker();
  const [agent, transcript] = [agentWith(settings), new Transcript()];

  /** Posts, and takes steps until one has no call. Gives the text of that one. */
  async function ask(parts, { by = agent, on = transcript, ...extra } = {}) {
    on.post(parts);
    for (;;) {
      const step = await on.advance(by, extra);
      if (step.calls.length === 0) return textOf(step);
      for (const { toolCallId } of step.calls) on.result(toolCallId, "sunny");
    }
  }
  return { ...double, double, startWorker, agentWith, agent, transcript, ask };
}
