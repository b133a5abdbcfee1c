import t from "tap";
import { promptText } from "../support/strict-model.js";
import { call } from "../support/world.js";
import { createStage, inTurn, say } from "./scene.js";

const { open } = await createStage(t);

t.test("a summary, which no review sees, is not written from a step that one has stopped", async (t) => {
  const script = inTurn("SECRET retry", [say("SECRET block"), call("act", { card: "SECRET" })], "SECRET hold", "Fine");
  const review = ({ text }) => ({ action: text.split(" ")[1] ?? "send", feedback: "No" });
  const { forum, model, replies, texts, held } = await open(t, script, { review });
  await forum.ask("one");
  await forum.say("two");
  await replies.discard((await held()).id, { decidedBy: "Sam" });
  await forum.ask("three");
  await forum.ask("four ".repeat(500));
  await texts();
  await forum.tenant.agents.compact(forum.id, forum.agent.actorId);
  await texts();

  const request = model.requests.findLast(({ purpose }) => purpose === "summary");
  t.equal(promptText(request).match(/not delivered/g).length, 3);
  t.notMatch(promptText(request), "SECRET");
});
