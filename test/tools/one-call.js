import { runTool } from "../../dist/agents/run-tool.js";
import { makeAgent, neverAborts, Transcript } from "../agents/transcript.js";
import { call } from "../support/messages.js";

let tenants = 0;

/** Plans calls of one tool, with no database, as a tenant that has made none before. */
export async function plan(tool, inputs, tenantId = `tenant ${tenants++}`) {
  const transcript = new Transcript();
  transcript.post("hello");
  const parts = inputs.map((input, at) => call("tool", input, `call_${at}`));
  const agent = makeAgent({ model: async () => ({ parts }) }, { tool: { description: "", ...tool } });
  const step = await transcript.takeStep(agent, { tenantId });
  return step.calls.map((planned, at) => ({ ...planned, part: step.parts[at] }));
}

/** What a TypeScript tool with this schema gets for an input, or the error that the model gets. */
export async function outcome(schema, input) {
  let got;
  const execute = (given) => {
    got = given;
  };
  const [{ error, part }] = await plan({ input: schema, execute }, [input]);
  if (error) return error;
  await runTool({ tool: { input: schema, execute }, input: part.input, context: () => ({}), signal: neverAborts });
  return got;
}
