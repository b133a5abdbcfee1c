import t from "tap";
import { call, createWorld, text } from "../support/world.js";

t.test("large inputs stay out of the states that turns share, and still reach their tools", async (t) => {
  const world = await createWorld(t);
  const inputs = { large: { text: "x".repeat(500_000) }, small: { text: "y" } };
  const [seen, states] = [{}, []];
  async function execute(input, { turnId }) {
    seen[input.text.length > 1 ? "large" : "small"] = input;
    states.push(await world.db.one("select yoke_private.turns_advance(array[$1::uuid])::text as json", [turnId]));
    return "ok";
  }
  const calls = Object.entries(inputs).map(([id, input]) => call("keep", input, id));
  const model = ({ messages }) => (messages.at(-1).role === "tool" ? text("Done") : { parts: calls });
  const keep = { description: "Keeps a text", input: { type: "object" }, execute };
  await world.worker({ agents: { agent: { model, tools: ["keep"] } }, tools: { keep } });
  t.equal(await (await world.forum()).ask("go"), "Done");
  t.same(seen, inputs);
  t.equal(states.length, 2);
  for (const { json } of states) t.ok(json.includes('"keep"') && json.length < 3000, `${json.length} characters`);
});
