import t from "tap";
import { createScene, isSummary, promptOf, sorry } from "./scene.js";

const tools = { look: { description: "Look", input: {}, execute: ({ at }) => (at === "box" ? "a WORD" : "nothing") } };
const { forumWith } = await createScene(t, { tools });
const look = (at) => ({ call: { name: "look", arguments: JSON.stringify({ at }) } });

/** A forum whose provider begins to refuse WORD at `ban()`. Its `replies` are used up first, and then it says "ok". */
async function forumOf(replies, summary = "A summary.") {
  let isBanned = false;
  const script = (request) => {
    if (isBanned && promptOf(request).includes("WORD")) return { status: 400, message: "Content Exists Risk" };
    return isSummary(request) ? summary : (replies.shift() ?? "ok");
  };
  const forum = await forumWith(script, { tools: ["look"] });
  const ban = () => {
    isBanned = true;
  };
  return { ...forum, ban };
}

for (const [place, question, replies] of [
  ["the agent's own reply", "first", ["a WORD"]],
  ["a tool call", "first", [look("WORD"), "seen"]],
  ["a tool result", "first", [look("box"), "seen"]],
  ["a post that was answered", "first WORD", []],
]) {
  t.test(`a word in ${place} that the provider starts to refuse fails no turn`, async (t) => {
    const forum = await forumOf(["before", ...replies]);
    for (const text of ["zero", question, "second"]) await forum.ask(text);
    forum.ban();
    t.equal(await forum.ask("third"), "ok");
    const calls = forum.requests.length;
    t.equal(await forum.ask("fourth"), "ok");
    t.equal(forum.requests.length, calls + 1, "it is remembered");
    t.equal(forum.lastPrompt().match(/provider refused/g).length, 1, "nothing else is left out");
    t.match(forum.lastPrompt(), /zero.*before.*second.*third/s);
  });
}

t.test("a word that is all over a long history is left out wherever it is, and nothing else", async (t) => {
  const forum = await forumOf(Array.from({ length: 16 }, (_, n) => (n % 4 ? `answer ${n}` : "a WORD")));
  for (let n = 0; n < 16; n++) await forum.ask(`question ${n} ${"and so on ".repeat(20)}`);
  forum.ban();
  t.equal(await forum.ask("next"), "ok");
  t.equal(forum.lastPrompt().match(/provider refused/g).length, 4);
  t.equal(await forum.swaps(), 0);
});

t.test("a refused summary is left out, also of the next summary", async (t) => {
  const forum = await forumOf([], "They said a WORD.");
  await forum.ask("first");
  await forum.compact();
  forum.ban();
  t.equal(await forum.ask("second"), "ok");
  await forum.compact();
  t.equal(await forum.swaps(), 2);
  t.equal(await forum.ask("third"), "ok");
});

t.test("a reply to a refused message does not quote it", async (t) => {
  const forum = await forumOf(["a WORD"]);
  await forum.ask("first");
  forum.ban();
  await forum.ask("second");
  const relations = [{ relationType: "reply", targetMessageId: (await forum.messages())[1].id }];
  t.equal(await forum.ask("What was that?", { relations }), "ok");
});

t.test("a summary that is written again after an erasure leaves out what is now refused", async (t) => {
  const forum = await forumOf(["a WORD"]);
  for (const text of ["first", "second", "private"]) await forum.ask(text);
  await forum.compact();
  forum.ban();
  await forum.conversations.eraseMessage((await forum.messages())[4].id);
  t.equal(await forum.ask("third"), "ok");
  t.match(promptOf(forum.requests.findLast(isSummary)), /first.*provider refused.*second/s);
});

t.test("a new post that is refused fails its own turn, and the history stays whole", async (t) => {
  const forum = await forumOf([]);
  await forum.ask("first");
  forum.ban();
  t.match(await forum.ask("a WORD"), sorry);
  t.equal(await forum.ask("second"), "ok");
  t.match(forum.lastPrompt(), /first.*ok.*provider refused.*second/s);
});
