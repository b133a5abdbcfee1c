// Models whose template opens their reasoning, so that only its closing tag is in the text.
import t from "tap";
import { createModelResolver } from "../../dist/models/index.js";
import { createScene, listen, promptOf, sorry, streamChat } from "./scene.js";

const isProbe = (request) => promptOf(request) === "Reply with OK, and nothing else.";

t.test("a worker's first answer is not posted if it is cut off within the reasoning", async (t) => {
  const { db, forumWith } = await createScene(t);
  const forum = await forumWith((request) =>
    isProbe(request) ? "They want OK.</think>OK" : { text: "The margin is", finish: "length" },
  );
  t.match(await forum.ask("Price?"), sorry);
  t.match(await forum.turns(), [{ error: /stopped by its output limit .* before it answered/ }]);
  t.same(await db.query("select purpose from yoke.usage order by 1"), [{ purpose: "probe" }, { purpose: "step" }]);

  const plain = await forumWith((request) => (isProbe(request) ? "OK" : { text: "It costs", finish: "length" }));
  for (const post of ["Price?", "And?"]) t.equal(await plain.ask(post), "It costs\n\n[This answer was cut off.]");
  t.equal(plain.requests.filter(isProbe).length, 1, "a model that does not reason is asked once");
});

/** Gives the drafts of an answer for a tenant, from one worker's model. */
async function modelThat(t, script) {
  const url = await listen(t, (request, response) => streamChat({ text: script(request) }, request, response));
  const { call } = createModelResolver({ YOKE_OPENAI_COMPATIBLE_URL: url })("openai-compatible:m");
  return async (tenantId, text) => {
    const drafts = [[]];
    await call({
      ...{ context: { tenantId, agent: "helper" }, signal: new AbortController().signal, instructions: "", tools: [] },
      messages: [{ role: "user", body: { parts: [{ type: "text", text }] } }],
      onText: (delta) => drafts.at(-1).push(delta),
      onRetract: () => drafts.push([]),
    });
    return drafts;
  };
}

t.test("a tenant that makes a model write the tag has only its own drafts held", async (t) => {
  const draftsOf = await modelThat(t, (request) =>
    promptOf(request) === "Tag" ? ["so", "</think>", "Hi"] : ["O", "K"],
  );
  await draftsOf("acme", "Tag");
  t.same(await draftsOf("globex", "Hello"), [["O", "K"]]);
  t.same(await draftsOf("acme", "Hello"), [["OK"]]);
});

t.test("a model that always reasons so has every tenant's later drafts held", async (t) => {
  const draftsOf = await modelThat(t, () => ["margin ", "</think>", "Hi"]);
  await draftsOf("acme", "Hello");
  t.same(await draftsOf("globex", "Hello"), [["Hi"]]);
});
