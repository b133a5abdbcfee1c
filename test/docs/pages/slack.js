import { appToken, startSlack } from "../../support/slack.js";
import { until } from "../../support/until.js";

export default async function (t, { code, sql, startWorker }) {
  const slack = await startSlack(t);
  const { apiUrl, workspaces } = slack.options;
  const config = code("slackBridge({", {
    T0123456789: slack.team,
    "slackBridge({": `slackBridge({ apiUrl: "${apiUrl}",`,
  });
  startWorker(config, { SLACK_APP_TOKEN: appToken, SLACK_BOT_TOKEN: workspaces[slack.team].botToken });

  await until(() => slack.sockets.size > 0);
  const mention = await slack.write(`${slack.mention} hello`);
  slack.push(mention);
  t.match(await until(async () => (await slack.replies(mention))[0]), { text: /You said: .*hello/ });

  const thread = { "T0123456789/C0123456789/1767225600.000100": `${slack.team}/${mention.channel}/${mention.ts}` };
  t.match(await sql("bridge_lookup(", thread), /^[\da-f-]{36}$/);
}
