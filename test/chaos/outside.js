import { says, startMcpServer } from "../mcp/http-server.js";
import { startSlack } from "../support/slack.js";
import { startWebhookReceiver } from "../support/webhook-receiver.js";
import { pause } from "./agents.js";

/** An MCP server, a webhook receiver and a Slack workspace. The last two refuse some requests, and drop some answers. */
export async function startOutside(scope, random) {
  const receiver = await startWebhookReceiver(scope);
  const slack = await startSlack(scope, { tenantId: "tenant0" });
  const run = () => pause(400).then(() => says("private: done"));
  const shop = await startMcpServer(scope, { charge: { run }, lookup: { run, annotations: { idempotentHint: true } } });
  const unreliably = (share) => {
    if (random.chance(share)) return "drop";
    if (random.chance(share / 2)) return { status: 503 };
  };
  receiver.fault = () => unreliably(0.03);
  slack.proxy.fault = ({ path }) => (path.endsWith("chat.postMessage") ? unreliably(0.2) : undefined);
  const roots = new Map();
  const policy = { firstDelayMs: 200 };

  return {
    /** For the workers' config file. */
    options: {
      shop: { url: shop.url },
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
        effects: shop.sent("tools/call").map(({ params }) => ({ call_id: params._meta["yoke/idempotencyKey"] })),
        slack: numbered(replies),
        webhooks: numbered(receiver.received.map(({ id, data }) => ({ id, event_id: data.eventId, data }))),
      };
    },
  };
}
