import { jsonSchema, tool } from "ai";
import t from "tap";
import { png } from "../blobs/png.js";
import { docx, paragraph, pdf } from "../files/samples.js";
import { modelNames, startProviders } from "../models/doubles/index.js";
import { demand } from "../models/doubles/rules.js";
import { createFolder } from "../support/cli.js";
import { until } from "../support/until.js";
import { createWorld } from "../support/world.js";
import { anyInput } from "./scene.js";

t.setTimeout(180_000);
const [world, double] = [await createWorld(t), await startProviders(t)];
const report = Buffer.from(pdf(["The PDF says 17"]));
const tools = {
  documents: {
    ...anyInput,
    async execute(_, { attach }) {
      await attach({ body: report, mimeType: "application/pdf", filename: "report.pdf" });
      await attach({ body: docx(paragraph("The letter says 23")), mimeType: "application/octet-stream" });
      await attach({ body: "ONLY FOR PEOPLE", mimeType: "text/plain" }, { to: "forum" });
      return "Found";
    },
  },
  screenshot: tool({
    inputSchema: jsonSchema({ type: "object" }),
    execute: () => png(40, 30).toString("base64"),
    toModelOutput: ({ output }) => ({
      type: "content",
      value: [
        { type: "text", text: "The screen" },
        { type: "image-data", data: output, mediaType: "image/png" },
      ],
    }),
  }),
};
const agents = Object.fromEntries(
  modelNames.map((name) => [name, { model: double.models[name], tools: Object.keys(tools) }]),
);
await world.worker({ agents, tools }, { env: { ...double.env, YOKE_STORAGE_DIR: createFolder(t) } });
const calls = Object.keys(tools).map((name, index) => ({ id: `call_${index}`, name, input: "{}" }));

async function converse(name, ...posts) {
  const forum = await world.forum({ agents: [name] });
  double.answers.push({ calls });
  for (const post of posts) {
    await forum.say(post);
    // The first file waits for a converter's process to start.
    await until(async () => !(await world.db.one("select from yoke.backlog")), { timeoutMs: 150_000 });
  }
  return forum;
}

for (const name of modelNames) {
  t.test(`${name}: a picture, a PDF and a Word file from two calls reach the model, and stay`, async (t) => {
    const forum = await converse(name, "Look", "And again");
    t.same(await forum.texts(), ["Look", "", "ok", "And again", "ok"]);
    for (const { body } of double.requests.slice(-2)) {
      const sent = JSON.stringify(body);
      for (const part of [report.toString("base64"), "iVBORw0KGgo", "The letter says 23", "image 2, from screenshot"])
        t.ok(sent.includes(part), part.slice(0, 30));
      t.notMatch(sent, "ONLY FOR PEOPLE");
    }
    t.same(double.refusals(), []);
  });
}

t.test("a provider that refuses the PDF gets its text, under the tool's tag", async (t) => {
  double.rule = (body) => demand(!JSON.stringify(body).includes("application/pdf"), "unsupported content[].type");
  t.teardown(() => {
    double.rule = undefined;
  });
  t.equal((await (await converse("compatible", "Look")).texts()).at(-1), "ok");
  t.match(JSON.stringify(double.sent()), /from=\\"\[tool\]\\">[^<]*The PDF says 17/);
});

t.test("a summary is written from the files' text", async (t) => {
  const forum = await converse("anthropic", "Look", "And again", "Once more");
  await forum.tenant.agents.compact(forum.id, forum.agent.actorId);
  await world.settled();
  t.match(JSON.stringify(double.sent()), /Summarise this conversation/);
  t.match(JSON.stringify(double.sent()), /The PDF says 17.*The letter says 23/);
});
