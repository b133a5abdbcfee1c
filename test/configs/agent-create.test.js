import t from "tap";
import { z } from "zod";
import { narrowedSettings } from "../../dist/agents/stored-config.js";
import { schemas } from "../../dist/tasks/configuration.js";
import { storedConfigSchema } from "../../scripts/generators/config-schema.js";
import { advanceClock } from "../support/clock.js";
import { serve } from "../support/server.js";
import { createWorld } from "../support/world.js";

t.setTimeout(120_000);
const world = await createWorld(t);
const { db, yoke } = world;
const create = (config, tenantId = "acme") => yoke.tenant(tenantId).agents.create("agent", config);
const refused = (message) => ({ code: "YK400", message });

t.test("a wrong config is refused by the field's name, with no worker, and the stored one stays", async (t) => {
  await create({ model: "demo" });
  const cases = [
    [{ modle: "demo" }, "config.modle is not a setting of a stored config"],
    [{ locked: [] }, "config.locked is not a setting"],
    [{ model: "gpt-5" }, 'config.model: must be "demo", or start with anthropic: or'],
    [{ model: ["demo", "gemini:pro"] }, "config.model[1]: must be"],
    [{ model: [] }, "config.model must be a list of 1 to 10 items"],
    [{ maxSteps: "5" }, "config.maxSteps must be a whole number of 1 to 2147483647"],
    [{ maxChainTurns: -1 }, "config.maxChainTurns must be a whole number of 1 to 2147483647, or 0"],
    [{ temperature: 2.5 }, "config.temperature must be a number of 0 to 2"],
    [{ respond: "never" }, 'config.respond must be "always" or "mention"'],
    [{ failureNotice: " " }, "config.failureNotice: must not be blank"],
    [{ tools: ["find", "shop.*"] }, "config.tools[1]: a tool's name must be"],
    [{ agents: ["two words"] }, "config.agents[0]: a sub-agent's name must be"],
    [{ review: null }, "config.review can be given only in the config file"],
    [{ providerOptions: { openai: { baseURL: "x" } } }, "config.providerOptions.openai.baseURL is not a setting"],
    [{ output: { type: "text" } }, "config.output must have object, array"],
    [{ output: { description: "x".repeat(50_000) } }, "config.output must not be longer than 50000"],
  ];
  for (const [config, message] of cases) await t.rejects(create(config), refused(message), message);
  t.same(await db.query("select config from yoke.actor_instances"), [{ config: { model: "demo" } }]);

  const { api } = await serve(t, world);
  const { status, body } = await api.post("/agents", { name: "agent", config: { modle: "demo" } });
  t.match([status, JSON.stringify(body)], [400, "config.modle"]);
});

const scalars = [null, true, -1, 0, 0.5, 1, 2, 3, 2 ** 31 - 1, 2 ** 31, 2 ** 53, "", " ", "demo", "a b", "é", "a\n"];
const words = ["always", "mention", "all", "held", "High", "a.b", "x".repeat(61), "x".repeat(201), "x".repeat(10_001)];
const values = [...scalars, ...words, [], {}, Array(11).fill("demo"), Array(101).fill("demo")];
const options = [...scalars, ...words].flatMap((value) => [
  { openai: { reasoningEffort: value } },
  { google: { thinkingConfig: { thinkingBudget: value } } },
]);
const samples = [...values, ...values.map((value) => [value]), ...options];

/** The configs, each of one of these settings, on which SQL and zod disagree. */
async function disagreements(schema, shape) {
  const configs = Object.keys(shape).flatMap((field) => samples.map((value) => ({ [field]: value })));
  const rows = await db.query(
    `select yoke_private.setting_fault(coalesce($1, yoke_private.config_schema()), config, 'config') as fault
     from jsonb_array_elements($2) config`,
    [schema, JSON.stringify(configs)],
  );
  const stored = z.object(shape).partial();
  return configs.filter((config, index) => stored.safeParse(config).success !== (rows[index].fault === null));
}

t.test("the database takes exactly the values that a worker takes, for every setting", async (t) => {
  // A worker checks a model's name and an output's schema later, and the first test has those.
  const { model, output, ...shape } = { ...schemas.definition.shape, ...narrowedSettings.shape };
  t.ok(Object.keys(shape).length > 15);
  t.same(await disagreements(null, shape), []);
});

t.test("a new capability's settings are checked with no SQL of their own", async (t) => {
  const agent = {
    flag: z.boolean().default(false),
    mode: z.literal(["all", "held"]).nullable(),
    names: z.array(z.string().min(1).max(60)).max(20).readonly().optional(),
    limits: z.record(z.string(), z.strictObject({ reasoningEffort: z.number().min(1) })),
    callback: z.custom((value) => typeof value === "function"),
  };
  t.same(await disagreements(storedConfigSchema([{ agent }]), agent), []);
});

t.test("an unknown tool is refused only while a running worker shows what the file has", async (t) => {
  await t.resolves(create({ tools: ["later"] }), "no worker has run");
  const tool = { description: "A tool", input: { type: "object" } };
  const first = await world.worker({ tools: { old: tool } });
  const second = await world.worker({ tools: { added: tool } });
  await yoke.tools.define("global", tool);
  await yoke.tools.define("own", { ...tool, tenantId: "acme" });
  await t.resolves(create({ tools: ["old", "added", "global", "own", "stay_silent"] }));
  await t.rejects(create({ tools: ["old", "later"] }), refused('config.tools lists the unknown tool "later"'));
  await t.rejects(create({ tools: ["own"] }, "rival"), refused('unknown tool "own"'));

  const { row } = await db.one("select to_jsonb(w) as row from yoke_private.workers w limit 1");
  await Promise.all([first.stop(), second.stop()]);
  await db.query("insert into yoke_private.workers select (jsonb_populate_record(null::yoke_private.workers, $1)).*", [
    row,
  ]);
  await advanceClock(db, "1 minute");
  await t.resolves(create({ tools: ["later"] }), "a worker that died has no say");
});
