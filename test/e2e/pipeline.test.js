import t from "tap";
import { z } from "zod";
import { call, createWorld, echo, lastText, text } from "../support/world.js";

t.test("a post is answered, and a tool's traffic stays in the monologue", async (t) => {
  const world = await createWorld(t);
  const model = async (request) =>
    lastText(request) === "add"
      ? { parts: [call("add", { a: 1, b: 2 })] }
      : request.messages.at(-1).role === "tool"
        ? text(`= ${request.messages.at(-1).body.parts[0].output}`)
        : echo(request);
  const add = { description: "Adds", input: z.object({ a: z.number(), b: z.number() }), execute: ({ a, b }) => a + b };
  await world.worker({ agents: { agent: { model, tools: ["add"] } }, tools: { add } });
  const forum = await world.forum();

  t.equal(await forum.ask("hello"), "re: hello");
  t.equal(await forum.ask("add"), "= 3");
  await world.settled();
  t.same(await forum.texts(), ["hello", "re: hello", "add", "= 3"]);
  t.match(await forum.turns(), [
    { status: "done", steps: 1 },
    { status: "done", steps: 2 },
  ]);
  t.same(
    world.logs.filter(({ level }) => level !== "info"),
    [],
  );
});
