import assert from "node:assert/strict";
import t from "tap";
import { mentionedUsers, plainText } from "../../dist/bridges/slack/plain-text.js";
import { renderParts } from "../../dist/bridges/slack/render.js";
import { fuzz, recipes, textFrom, timeout, unlessHung, withinCpu } from "./fuzz.js";

t.setTimeout(timeout);
const given = (...stretches) => ({ stretches, maxLength: Infinity });

t.test("any Markdown becomes posts that fit, mention nobody and are not much longer", { timeout }, async (t) => {
  const pieces = [
    ...[
      "*",
      "**",
      "_",
      "~~",
      "`",
      "```",
      "\\",
      "[",
      "]",
      "![",
      "](",
      ")",
      "(",
      "<",
      ">",
      "&",
      "&amp;",
      "&#x",
      ";",
      '"',
    ],
    ...["\n", "\n\n", " ", "    ", "\t", "> ", "- ", "1. ", "# ", "===", "---", "|", "a", "😀", "\ud800"],
    ...["[a]", "\n\n[a]: https://example.com/", "https://example.com/", "<https://", "mailto:", "<!channel>", "<@U1>"],
  ];
  const examples = [
    given(["[a]: https://example.com/", 1], ["x", 4000], ["\n\n", 1], ["[a] ", 1000]),
    given([">", 90], ["a\n", 49_000]),
    given(["\ud800<https://example.com/", 1], ["x", 5000], [">", 1]),
  ];
  await fuzz(t, recipes(pieces, 120_000), { runs: 60, examples }, async (recipe) => {
    const text = textFrom(recipe);
    const posts = await withinCpu(600, () =>
      unlessHung(() => renderParts([{ type: "text", format: "markdown", text }])),
    );
    assert.ok(posts.every((post) => post.length <= 4000 && !/<[!@#]/.test(post)));
    assert.ok(posts.join("").length <= 20 * text.length + 20, "the posts are out of proportion");
  });
});

t.test("any Slack markup becomes plain text", { timeout }, async (t) => {
  const pieces = ["<", ">", "|", "<@", "<#", "<!", "U1", "A", "https://", "a:", "&", "&amp;", "&lt;", " ", "\n"];
  await fuzz(t, recipes(pieces, 1_000_000), { runs: 60 }, async (recipe) => {
    const text = textFrom(recipe);
    const read = () => plainText(text, new Map(mentionedUsers(text).map((id) => [id, "Ada"])));
    const plain = await withinCpu(600, () => unlessHung(read));
    assert.ok(plain.length <= 2 * text.length);
    if (!/[<&]/.test(text)) assert.equal(plain, text);
  });
});
