import t from "tap";
import { Transcript } from "../agents/transcript.js";
import { demand } from "./doubles/rules.js";
import { setUp, weatherCall } from "./doubles/scene.js";
import { attach, filesIn, readBlob } from "./files.js";

const thoughtsIn = (body) => JSON.stringify(body).match(/Thought \d/g) ?? [];

t.test("after the instructions change, only the old signatures are left out", async (t) => {
  const { answers, ask, agentWith, count, sent } = await setUp(t, "anthropic");
  answers.push(...[1, 2, 3].map((n) => ({ reasoning: `Thought ${n}`, text: "Yes" })));
  await ask([attach("a.png")], { readBlob });
  const by = agentWith({ instructions: "Be kind." });
  t.equal(await count(() => ask("Sure?", { by, readBlob })), 2);
  t.equal(await count(() => ask([attach("b.png")], { by, readBlob })), 1);
  t.strictSame(thoughtsIn(sent()), ["Thought 2"]);
  t.strictSame(filesIn(sent(), ["a.png", "b.png"]), ["a.png", "b.png"]);
});

t.test("a refused signature is remembered though no later answer is signed", async (t) => {
  const { answers, ask, agentWith, count } = await setUp(t, "anthropic");
  answers.push({ reasoning: "Thought 1", text: "Yes" });
  await ask("Hello");
  const asked = () => ask("Sure?", { by: agentWith({ instructions: "Be kind." }) });
  t.strictSame([await count(asked), await count(asked)], [2, 1]);
});

t.test("workers agree on which signatures to leave out", async (t) => {
  const { answers, ask, startWorker, count, sent } = await setUp(t, "anthropic");
  answers.push(...[1, 2, 3, 4, 5].map((n) => ({ reasoning: `Thought ${n}`, text: "Yes" })));
  await ask("Hello");
  const [one, other] = [startWorker(), startWorker()].map((agentWith) => agentWith({ instructions: "Be kind." }));
  const counts = [];
  for (const by of [one, other, one, other]) counts.push(await count(() => ask("Sure?", { by })));
  t.strictSame(counts, [2, 1, 1, 1]);
  t.strictSame(thoughtsIn(sent()), ["Thought 2", "Thought 3", "Thought 4"]);
});

t.test("encrypted reasoning and thought signatures from another key are left out too", async (t) => {
  for (const name of ["openai", "google", "bedrock"]) {
    const { double, answers, ask, count, sent } = await setUp(t, name);
    answers.push({ reasoning: "Thought 1", calls: [weatherCall()] });
    await ask("Weather?");
    const [, signature] = /"(?:encrypted_content|thoughtSignature|signature)":"(.+?)"/.exec(JSON.stringify(sent()));
    double.rule = (body) => demand(!JSON.stringify(body).includes(signature), "It could not be verified");
    t.strictSame([await count(() => ask("Sure?")), await count(() => ask("Really?"))], [2, 1], name);
  }
});

t.test("only a locked PDF is left out, and later steps cost one request", async (t) => {
  const { answers, ask, count, sent } = await setUp(t, "anthropic");
  const names = ["a.png", "locked.pdf", "open.pdf", "locked too.pdf", "b.png"];
  t.equal(await ask(names.slice(0, 4).map(attach), { readBlob }), "ok");
  t.strictSame(filesIn(sent(), names), ["a.png", "open.pdf"]);
  t.match(JSON.stringify(sent()), /locked\.pdf\W+is not shown/);
  answers.push({ reasoning: "Thought 1", text: "Yes" });
  t.equal(await count(() => ask([attach("b.png")], { readBlob })), 1);
  t.equal(await count(() => ask("Thanks", { readBlob })), 1);
  t.strictSame(filesIn(sent(), names), ["a.png", "open.pdf", "b.png"]);
  t.strictSame(thoughtsIn(sent()), ["Thought 1"]);
});

t.test("a server that takes one image in a request gets the newest", async (t) => {
  const { double, ask, count, sent } = await setUp(t, "compatible");
  const names = ["a.png", "b.png", "c.png"];
  double.rule = (body) => demand(filesIn(body, names).length <= 1, "At most 1 image(s) may be provided");
  await ask(names.map(attach), { readBlob });
  t.equal(await count(() => ask("Thanks", { readBlob })), 1);
  t.strictSame(filesIn(sent(), names), ["c.png"]);
});

t.test("a model without vision, which answers 500, gets notes", async (t) => {
  const { double, ask, count } = await setUp(t, "compatible");
  double.rule = (body) => demand(!JSON.stringify(body).includes("image_url"), "image input is not supported", 500);
  t.equal(await ask(["a.png", "b.png"].map(attach), { readBlob }), "ok");
  t.equal(await count(() => ask("Thanks", { readBlob })), 1);
});

t.test("a refusal with another cause hides no file and no signature", async (t) => {
  const { double, answers, ask, sent } = await setUp(t, "anthropic");
  const names = ["a.png", "b.png"];
  answers.push({ reasoning: "Thought 1", text: "Yes" });
  await ask(names.map(attach), { readBlob });
  double.rule = () => demand(false, "Not today");
  await t.rejects(ask("Hello?", { readBlob }), { message: /HTTP 400: Not today/, refusedContent: true });
  double.rule = undefined;
  await ask("Hello?", { readBlob });
  t.strictSame([filesIn(sent(), names), thoughtsIn(sent())], [names, ["Thought 1"]]);
});

t.test("what one conversation was refused is still sent for another", async (t) => {
  const { double, ask, sent } = await setUp(t, "compatible");
  double.rule = (body) => demand(filesIn(body, ["a.png"]).length === 0, "Could not process image");
  await ask([attach("a.png")], { readBlob });
  double.rule = undefined;
  await ask([attach("a.png")], { readBlob, on: new Transcript(), conversation: { id: "another" } });
  t.strictSame(filesIn(sent(), ["a.png"]), ["a.png"]);
});

t.test("a prompt that a picture makes too long is compacted, and the picture is shown", async (t) => {
  const { double, agent, ask, requests } = await setUp(t, "compatible");
  const sizeOf = (body) => JSON.stringify(body).length + 6000 * filesIn(body, ["a.png"]).length;
  double.rule = (body) => demand(sizeOf(body) < 14_000, "Too much");
  const on = new Transcript();
  for (let n = 0; n < 5; n++) await ask("word ".repeat(400), { on });
  on.post([attach("a.png")]);
  await on.advance(agent, { readBlob });
  // Only probes have an output limit.
  const step = requests.findLast(({ body }) => !body.max_tokens).body;
  t.strictSame(filesIn(step, ["a.png"]), ["a.png"]);
  t.match(JSON.stringify(step), /\[summary\]/);
});

t.test("a refusal that does not repeat hides no file", async (t) => {
  const { double, ask, sent } = await setUp(t, "compatible");
  let refusals = 1;
  double.rule = () => demand(refusals-- <= 0, "Provider returned error");
  await ask([attach("a.png")], { readBlob }).catch(() => {});
  await ask("What is in it?", { readBlob });
  t.strictSame(filesIn(sent(), ["a.png"]), ["a.png"]);
});
