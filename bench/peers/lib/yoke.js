import { inParallel } from "../../lib/measure.js";
import { startStack, textBody } from "../../lib/stack.js";
import { fakeModel } from "./model.js";

/** `post` names the way in: `postThroughClient` or `postInSql`. */
export async function startYoke({ databaseUrl, conversations, modelMs }, post) {
  const model = async ({ messages }) =>
    textBody(
      await fakeModel(
        messages.map(({ body }) => body.parts[0].text),
        modelMs,
      ),
    );
  const stack = await startStack(databaseUrl, { model });
  const forums = await inParallel(conversations, () => stack.openForum());
  return { turn: (conversation, text) => stack.turn(forums[conversation], text, stack[post]), stop: stack.stop };
}
