import assert from "node:assert/strict";
import { inParallel, medianMs } from "../lib/measure.js";
import { eventually } from "../lib/scene.js";
import { echoModel as model, prose } from "../lib/stack.js";

const agents = {
  none: { model },
  typescript: { model, prepare: () => ({ instructions: "Be brief." }), review: () => ({ action: "send" }) },
  sql: { model },
  replaced: { model, review: ({ text }) => ({ action: "replace", text: `${text}!` }) },
  held: { model, forward: "held" },
};

export async function run({ start, compare }) {
  const scene = await start({ config: { agents } });
  const { replies } = scene.tenant;
  const openForum = async (name) => scene.addAgent(await scene.openQuietForum(), name);
  await scene.query(`
    create function prepare(context jsonb) returns jsonb language sql security definer
    return '{"instructions": "Be brief."}'::jsonb;
    create function review(context jsonb) returns jsonb language sql security definer
    return '{"action": "send"}'::jsonb`);
  for (const kind of ["prepare", "review"]) await scene.yoke.hooks.define("sql", kind, `public.${kind}`);

  async function release(forum) {
    const reply = await eventually(async () => (await replies.listHeld({ conversationId: forum.id }))[0]);
    await replies.release(reply.id, { decidedBy: "bench" });
  }

  for (const name of Object.keys(agents)) {
    await compare(`one turn, ${name}`, "characters", [200, 20_000], async (size) => {
      const forums = await inParallel(24, () => openForum(name));
      const text = prose(size);
      return medianMs(async (index) => {
        const [reply] = await Promise.all([scene.turn(forums[index], text), name === "held" && release(forums[index])]);
        assert.equal(reply, `re: ${text}${name === "replaced" ? "!" : ""}`);
      }, 20);
    });
  }

  await compare("reply_list_held", "replies held", [100, 2000], async (size) => {
    const missing = size - (await scene.count("yoke.held_replies"));
    await inParallel(missing, async () => scene.postThroughClient(await openForum("held"), "hello"));
    await scene.settled();
    return medianMs(async () => assert.equal((await replies.listHeld()).length, 100), 50);
  });
}
