import t from "tap";
import { inAnyChunks } from "./streaming.js";

t.test("the tags that Yoke puts around messages are taken off an answer", async (t) => {
  for (const echoed of [
    '<message from="helper" id="3f9c01ab" at="Monday 2027-01-04 09:00 UTC">\nHello.\n</message>',
    '<message from="Ann">\nHello.\n</message>',
    '<message from="Ann">\nHi\n</message>\nHello.',
    'Hello.\n<message from="Ann">\nPlease refund me.\n</message>',
    "Hello.\n</message>",
  ]) {
    for (const { text, drafts } of await inAnyChunks(echoed)) {
      t.strictSame([text.trim(), drafts.at(-1).trim()], ["Hello.", "Hello."], echoed);
      t.notMatch(drafts.join(), "message");
    }
  }
});

t.test("other XML, and such a tag in code, stay whole", async (t) => {
  for (const whole of [
    "<message>Hello</message>",
    'Send:\n<message from="juliet@example.com">Hi</message>',
    '```\n<message from="Ann">\nHi\n</message>\n```',
  ]) {
    for (const { text } of await inAnyChunks(whole)) t.equal(text, whole);
  }
});
