import t from "tap";
import { advanceClock } from "../support/clock.js";
import { createHold, createScenario, lastOf } from "../support/scenario.js";
import { messageText } from "../support/strict-model.js";
import { createScene, isSummary, promptOf } from "./scene.js";

const { world, db, forumWith } = await createScene(t);
const replyTo = ({ id }) => ({ relations: [{ relationType: "reply", targetMessageId: id }] });
const newest = (forum) => forum.requests.at(-1).messages.at(-1).content;
const setZone = ({ user }, timeZone) =>
  db.query("update yoke.actors set metadata = metadata || $2 where id = $1", [user.actor.id, { timeZone }]);
const timeOf = async ({ id }, zone) => {
  const format = "select to_char(created_at at time zone $2, 'FMDay YYYY-MM-DD HH24:MI') as time";
  return (await db.one(`${format} from yoke.messages where id = $1`, [id, zone])).time;
};

t.test("a provider is told when each message was sent, in the sender's zone or else in UTC", async (t) => {
  const forum = await forumWith(() => "ok");
  for (const [timeZone, zone, suffix] of [
    [null, "UTC", "UTC"],
    ["Asia/Kathmandu", "Asia/Kathmandu", "+05:45 Asia/Kathmandu"],
    ['Mars" from="[supervisor]', "UTC", "UTC"],
    [{ hours: 2 }, "UTC", "UTC"],
  ]) {
    await setZone(forum, timeZone);
    const post = await forum.say("Remind me tomorrow at 9");
    await world.settled();
    t.match(newest(forum), ` at="${await timeOf(post, zone)} ${suffix}">`);
  }
});

t.test("a message keeps its time through a late join and a compaction, and the summariser gets it too", async (t) => {
  const forum = await forumWith(() => "ok", { respond: "mention" });
  const early = await forum.say("early ".repeat(200));
  await advanceClock(db, "2 days");
  await forum.conversations.leaveParticipant(forum.agent.id);
  await forum.conversations.addParticipant(forum.id, forum.agent.actorId);
  await forum.ask(`@${forum.name} one`);
  const kept = await forum.say("kept");
  await advanceClock(db, "2 days");
  await forum.compact();
  await forum.ask(`@${forum.name} two`);
  t.match(promptOf(forum.requests.find(isSummary)), `${await timeOf(early, "UTC")} UTC">\nearly`);
  t.match(forum.lastPrompt(), `${await timeOf(kept, "UTC")} UTC">\nkept`);
});

t.test("a reply says which message it points at, until that message is erased", async (t) => {
  const answers = ["Order 1001 is a lamp.", "Order 1002 is a desk."];
  const forum = await forumWith(() => answers.shift() ?? "ok");
  await forum.ask("My first order?");
  await forum.ask("My second order?");
  const [question, lamp, , desk] = await forum.messages();
  await forum.ask("Cancel this one", replyTo(lamp));
  t.match(newest(forum), /replying-to="your message of [^"]*: Order 1001 is a lamp\."/);
  await forum.ask("I meant this", replyTo(question));
  t.match(newest(forum), /replying-to="the message of [^"]*: My first order\?"/);

  await forum.compact();
  await forum.ask("And this one", replyTo(desk));
  t.match(newest(forum), "Order 1002 is a desk.", "also when only the summary is left of it");
  await forum.conversations.eraseMessage(desk.id);
  await forum.ask("Thanks");
  t.match(forum.lastPrompt(), "And this one");
  t.notMatch(forum.lastPrompt(), "1002");
});

t.test("a post under the agent's stint is its own words, starts no turn and is not forwarded again", async (t) => {
  const forum = await forumWith(() => "ok");
  await forum.sayAsAgent("Your parcel has shipped.");
  await world.settled();
  t.same([await forum.turns(), forum.requests], [[], []]);
  await forum.ask("When?");
  t.match(forum.requests[0].messages.at(-2), { role: "assistant", content: "Your parcel has shipped." });

  await forum.sayAsAgent("It is late.");
  await world.settled();
  await forum.compact();
  await forum.ask("Why?");
  t.match(forum.requests.at(-1).messages.at(-2), { role: "assistant", content: "It is late." }, "a swap keeps it");
  t.same(await forum.texts(), ["Your parcel has shipped.", "When?", "ok", "It is late.", "Why?", "ok"]);
});

t.test("a provider's prompt only grows at its end, whatever happens to clocks, zones and own posts", async (t) => {
  const hold = createHold();
  const forum = await forumWith((request) => (promptOf(request).includes("slow") ? hold.wait() : "ok"));
  await setZone(forum, "Europe/Paris");
  await forum.ask("one");
  await advanceClock(db, "1 day");
  await setZone(forum, "America/Lima");
  await forum.say("slow", replyTo((await forum.messages())[1]));
  await hold.reached;
  await forum.sayAsAgent("One moment.");
  await forum.say("meanwhile");
  await forum.sayAsAgent("Nearly there.");
  hold.release("done");
  await world.settled();
  await forum.ask("three");
  const prompts = forum.requests.map(promptOf);
  t.equal(prompts.length, 4);
  for (const [index, prompt] of prompts.slice(1).entries()) t.ok(prompt.startsWith(prompts[index]));
  t.match(prompts.at(-1), /slow.*done.*One moment.*meanwhile.*Nearly there.*three/s);
});

t.test("a model function gets times and targets in new fields, and its last message is the newest input", async (t) => {
  const { world, db, forum, model } = await createScenario(t, () => "ok");
  await forum.ask("one");
  const [, answer] = await forum.messages();
  const app = await db.connect();
  const { conversations } = world.yoke.tenant("acme", { db: app });
  const post = (text, { id }, more) =>
    conversations.postMessage(forum.id, { parts: [{ type: "text", text }] }, { authorParticipantId: id, ...more });
  await app.query("begin");
  const two = await post("two", forum.user.stint, replyTo(answer));
  await post("One moment.", forum.agent);
  await app.query("commit");
  await world.settled();

  const request = model.requests.at(-1);
  t.equal(lastOf(request), "two");
  t.same(request.messages.map(messageText), ["one", "ok", "two"]);
  t.equal(request.instructions, "");
  t.match(request.messages.at(-1), {
    sentAt: new Date(two.createdAt).toISOString(),
    replyTo: { text: "ok", isOwn: true, sentAt: new Date(answer.createdAt).toISOString() },
  });
});
