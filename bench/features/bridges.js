// The receiver and Slack's emulator run in this process, so their own work is in the times.
import assert from "node:assert/strict";
import { slackBridge, webhookBridge } from "../../dist/index.js";
import { startSlack } from "../../test/support/slack.js";
import { startWebhookReceiver } from "../../test/support/webhook-receiver.js";
import { elapsedMs, inParallel } from "../lib/measure.js";
import { eventually } from "../lib/scene.js";
import { echoModel } from "../lib/stack.js";

export async function run({ start, compare, teardown }) {
  const receiver = await startWebhookReceiver({ teardown });
  const slack = await startSlack({ teardown }, { tenantId: "slack" });
  const bridges = {
    webhook: webhookBridge({ ...receiver.options, tenantId: "bench" }),
    slack: slackBridge(slack.options),
  };
  const scene = await start({ config: { agents: { agent: { model: echoModel } }, bridges } });
  const server = await scene.serve({ bridges });

  async function timeWebhooks(forumCount, postsEach) {
    const forums = await inParallel(forumCount, () => scene.openQuietForum());
    receiver.received.length = 0;
    const ms = await elapsedMs(async () => {
      await Promise.all(forums.map((forum) => scene.fill(forum, postsEach)));
      await eventually(() => receiver.received.length >= forumCount * postsEach);
    });
    assert.equal(new Set(receiver.received.map(({ data }) => data.messageId)).size, forumCount * postsEach);
    return ms;
  }
  await compare("webhooks, in order in one forum", "posts", [25, 250], (size) => timeWebhooks(1, size));
  await compare("webhooks, 5 posts each", "forums", [10, 100], (size) => timeWebhooks(size, 5));

  await compare("Slack, from mention to reply", "threads at once", [1, 50], async (size) => {
    const events = await inParallel(size, () => slack.write(`${slack.mention} hello`));
    const ms = await elapsedMs(async () => {
      await Promise.all(events.map((event) => slack.send(`${server.url}/bridges/slack`, event)));
      await scene.settled();
    });
    for (const event of events) assert.match((await slack.replies(event))[0].text, /^re: .*hello$/);
    return ms;
  });
}
