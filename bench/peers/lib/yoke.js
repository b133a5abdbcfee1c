import { inParallel } from "../../lib/measure.js";
import { startStack, textBody } from "../../lib/stack.js";
import { fakeModel } from "./model.js";

/** `post` names the way in: `postThroughClient` or `postInSql`. */
export async function startYoke({ databaseUrl, conversations, modelMs }, post) {
  async function model({ messages }) {
    const history = messages.map(({ body }) => body.parts[0].text);
    // A real model reports usage, which Yoke then has to record. A message here is about 50 tokens.
    const usage = { inputTokens: 50 * history.length, outputTokens: 50 };
    return { ...textBody(await fakeModel(history, modelMs)), usage };
  }
  const stack = await startStack(databaseUrl, { model });
  const forums = await inParallel(conversations, () => stack.openForum());
  return { turn: (conversation, text) => stack.turn(forums[conversation], text, stack[post]), stop: stack.stop };
}
