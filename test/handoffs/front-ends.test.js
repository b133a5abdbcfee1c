import { fileURLToPath } from "node:url";
import t from "tap";
import { runYoke } from "../support/cli.js";
import { createDatabase } from "../support/database.js";
import { serve } from "../support/server.js";
import { createWorld } from "../support/world.js";
import { saying } from "./desk.js";
import config from "./yoke.config.js";

t.setTimeout(120_000);

t.test("a chat's stream goes on through a hand-over, to the new agent's answer", async (t) => {
  const world = await createWorld(t);
  await world.worker(config);
  const forum = await world.forum({ agents: ["triage"] });
  const server = await serve(t, world);
  const ada = await server.asActor(forum.user.actor.id);
  const body = JSON.stringify({ id: forum.id, messages: [{ id: "1", role: "user", parts: [saying("Go")] }] });
  const response = await fetch(`${server.base}/chat`, {
    method: "POST",
    headers: { ...ada.headers, "content-type": "application/json" },
    body,
  });
  t.match(await response.text(), /"One moment\.".*"billing on Go".*"finishReason":"stop"/s);
});

t.test("yoke dev follows a hand-over, and does not bring the old agent back", async (t) => {
  const args = ["dev", "--agent", "triage", "--config", fileURLToPath(new URL("yoke.config.js", import.meta.url))];
  const env = { DATABASE_URL: (await createDatabase(t)).url };
  const said = async (input) => (await runYoke(t, args, { env, input })).stdout.match(/^\w+>.*/gm);
  t.same(await said("Go\n"), ["triage> One moment.", "billing> billing on Go"]);
  t.same(await said("More\n"), ["billing> billing on More"]);
});
