import t from "tap";
import { lastOf } from "../support/scenario.js";
import { createMemoryWorld, shown } from "./support.js";

const search = 'search_history {"query": "locker code", "otherConversations": true}';
const isOffered = ({ tools }) => "otherConversations" in tools[0].inputSchema.properties;

async function setUp(t, agent) {
  const setting = await createMemoryWorld(t, { agent: { tools: ["search_history"], ...agent } });
  const [hers, notHers] = [await setting.open({ agents: [] }), await setting.open({ agents: [] })];
  await notHers.say("The locker code is BOBS");
  await notHers.conversations.leaveParticipant(notHers.user.stint.id);
  return { ...setting, hers, told: await hers.say("The locker code is ADAS") };
}

const withdrawals = {
  "a second person joins": ({ forum }) => forum.join("Bob"),
  "the person leaves the other forum": ({ hers }) => hers.conversations.leaveParticipant(hers.user.stint.id),
  "the message is erased": ({ hers, told }) => hers.conversations.eraseMessage(told.id),
};
for (const [name, withdraw] of Object.entries(withdrawals)) {
  t.test(`otherConversations searches as the person, and its result goes when ${name}`, async (t) => {
    const setting = await setUp(t);
    const { forum, requestsFor, promptFor } = setting;
    const [asked, answered] = await requestsFor(forum, search);
    t.ok(isOffered(asked));
    t.match(lastOf(answered), "ADAS");
    t.notMatch(lastOf(answered), "BOBS");
    t.match(await promptFor(forum, "Hi"), "ADAS");
    await withdraw(setting);
    t.notMatch((await requestsFor(forum, "Hi")).map(shown).join(), "ADAS");
  });
}

t.test("otherConversations is neither offered nor obeyed in company, or without memory", async (t) => {
  for (const memory of [true, false]) {
    const { forum, requestsFor } = await setUp(t, { memory });
    if (memory) await forum.join("Bob");
    const requests = await requestsFor(forum, search);
    t.notOk(isOffered(requests[0]));
    t.notMatch(requests.map(shown).join(), "ADAS");
  }
});
