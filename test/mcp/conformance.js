// The client that the MCP conformance suite runs: a real worker, whose agent calls the tools that it is offered.
// docs/contributing.md has the command.
import t from "tap";
import { createScene, toolsIn, use } from "./scene.js";

const { MCP_CONFORMANCE_SCENARIO: scenario, MCP_CONFORMANCE_CONTEXT: context = "{}" } = process.env;
const samples = { string: "text", number: 2, integer: 2, boolean: true };

function inputFor({ inputSchema: { properties, required = [] } }, tools) {
  // One scenario asks for another tool's schema, as the client has read it.
  const schema = tools.find(({ name }) => name.endsWith("2020_12_tool"))?.inputSchema;
  return Object.fromEntries(required.map((key) => [key, key === "schema" ? schema : samples[properties[key]?.type]]));
}

t.test(scenario, { timeout: 120_000 }, async (t) => {
  const { forum, model, warnings } = await createScene(t, { url: process.argv.at(-1), approval: false });
  await toolsIn(forum);
  const { tools } = model.requests[0];
  const asked = JSON.parse(context).toolCalls?.map((call) => [`shop__${call.name}`, call.arguments]);
  for (const [name, input] of asked ?? tools.map((tool) => [tool.name, inputFor(tool, tools)])) {
    console.error(name, (await use(forum, `${name} ${JSON.stringify(input)}`)).output);
  }
  console.error(warnings());
});
