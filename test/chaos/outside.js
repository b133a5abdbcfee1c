import { startSlack } from "../support/slack.js";
import { startWebhookReceiver } from "../support/webhook-receiver.js";

/** A webhook receiver and a Slack workspace. Both refuse some requests, and drop their answers to others. */
export async function startOutside(scope, random) {
  const receiver = await startWebhookReceiver(scope);
  const slack = await startSlack(scope, { tenantId: "tenant0" });
  const unreliably = (share) => {
    if (random.chance(share)) return "drop";
    if (random.chance(share / 2)) return { status: 503 };
  };
  receiver.fault = () => unreliably(0.03);
  slack.proxy.fault = ({ path }) => (path.endsWith("chat.postMessage") ? unreliably(0.2) : undefined);
  const roots = new Map();
  const policy = { firstDelayMs: 200 };

  return {
    /** The options of the workers' bridges. */
    bridges: {
      webhook: { ...receiver.options, tenantId: "tenant0", types: ["conversation.message.posted"], policy },
      slack: { ...slack.options, policy },
    },

    /** Starts a thread for a forum, and gives its address. */
    async openThread(forum) {
      const root = await slack.write("A question");
      roots.set(forum, root);
      return [slack.team, root.channel, root.ts].join("/");
    },

    /** Everything that arrived, in the order that it did. */
    async evidence() {
      const replies = [];
      for (const [forum, root] of roots)
        replies.push(...(await slack.replies(root)).map(({ text }) => ({ forum, text })));
      const numbered = (rows) => rows.map((row, position) => ({ ...row, position }));
      return {
        slack: numbered(replies),
        webhooks: numbered(receiver.received.map(({ id, data }) => ({ id, event_id: data.eventId, data }))),
      };
    },
  };
}
