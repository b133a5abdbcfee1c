import { randomBytes } from "node:crypto";
import { textOf } from "../../dist/core/body.js";
import { createFolder, spawnYoke } from "../support/cli.js";
import { afterTools, resultsIn } from "../support/scenario.js";
import { strictModel } from "../support/strict-model.js";
import { call, createWorld } from "../support/world.js";

/** Reads each line of a post as a tool's name and its input. To "hello" it says which tools it has. */
function script(request) {
  if (afterTools(request)) return "Done";
  const post = textOf(request.messages.at(-1).body);
  if (post === "hello") return `Tools: ${request.tools.map(({ name }) => name).join(" ")}`.trim();
  return post.split("\n").map((line) => {
    const [name, input = "{}"] = line.split(/ (.*)/);
    return call(name, input, randomBytes(8).toString("hex"));
  });
}

export const toolsIn = async (forum) => (await forum.ask("hello")).split(" ").slice(1);

/** Has the agent make these calls in one step, and gives their results in the order in which they came. */
export async function useAll(forum, ...lines) {
  const reply = await forum.ask(lines.join("\n"));
  if (reply !== "Done") throw new Error(`The agent said: ${reply}`);
  return resultsIn(await forum.monologue()).slice(-lines.length);
}

export const use = async (forum, line) => (await useAll(forum, line))[0];

/** A file whose agent has all the tools of the server `shop`. */
export function configFor(shop, { agent, mcp } = {}) {
  return { mcp: { shop, ...mcp }, agents: { agent: { model: strictModel(script), tools: ["shop.*"], ...agent } } };
}

/** `yoke worker` on that file. */
export function spawnWorker(t, world, shop) {
  const file = `import { configFor } from "${import.meta.url}"; export default configFor(${JSON.stringify(shop)});`;
  const cwd = createFolder(t, { "yoke.config.mjs": file });
  return spawnYoke(t, ["worker", "--config", "yoke.config.mjs"], { cwd, env: { DATABASE_URL: world.db.url } });
}

/** A worker on that file, and a forum with its agent in it. */
export async function createScene(t, shop, file) {
  const world = await createWorld(t);
  const config = configFor(shop, file);
  const { model } = config.agents.agent;
  const worker = await world.worker(config, { env: { YOKE_STORAGE_DIR: createFolder(t) } });
  const warnings = () => world.logs.filter(({ level, server }) => level === "warn" && server);
  return { world, db: world.db, model, config, worker, warnings, forum: await world.forum() };
}
