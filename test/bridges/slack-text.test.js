import fc from "fast-check";
import t from "tap";
import { plainText } from "../../dist/bridges/slack/plain-text.js";
import { renderParts } from "../../dist/bridges/slack/render.js";

const render = (text, format = "markdown") => renderParts([{ type: "text", text, format }]);

t.test("Markdown becomes Slack's markup", async (t) => {
  const cases = [
    ["**ok**\n\n```py\n2**3**2\n```", "*ok*\n\n```\n2**3**2\n```"],
    ["*a* _b_ ~~c~~ `**d**` snake_case_name", "_a_ _b_ ~c~ `**d**` snake_case_name"],
    ["# A **title**\r\ntext", "*A title*\n\ntext"],
    ["- a\n  - b\n- c\n\n3. d\n4. e\n\nend", "• a\n    • b\n• c\n\n3. d\n4. e\n\nend"],
    ["> a\n> b", "> a\n> b"],
    [
      "[docs](https://example.com/?a=1&b=2) <https://example.com>",
      "<https://example.com/?a=1&amp;b=2|docs> <https://example.com>",
    ],
    ["[all](!channel) [you](@U1) &lt;!here&gt; `<@U1>`", "all (!channel) you (@U1) &lt;!here&gt; `&lt;@U1&gt;`"],
    ["```\nnever closed", "```\nnever closed\n```"],
    ["[only]: https://example.com", "[only]: https://example.com"],
  ];
  for (const [markdown, expected] of cases) t.same(render(markdown), [expected]);
  t.same(render("**a** <b>", "plain"), ["**a** &lt;b&gt;"]);
  t.equal(render("**a** ".repeat(20_000)).join(" "), "**a** ".repeat(20_000), "huge text is only split");
  t.match(render(`start\n\n${">".repeat(200)} deep`), [/deep/], "deep nesting loses no text");
});

t.test("any text gives short, whole pieces that keep its words and mention nobody", async (t) => {
  const atoms = [
    "<!channel>",
    "<@U1>",
    "&",
    "```",
    "\n",
    "\n\n",
    " ",
    "**",
    "😀",
    "> ",
    "- ",
    "[a b](https://e.co)",
    "[a](!here)",
    "ж",
  ];
  const run = fc
    .tuple(fc.constantFrom(...atoms), fc.constantFrom(1, 1, 2, 700))
    .map(([atom, times]) => atom.repeat(times));
  const property = fc.property(fc.array(run, { maxLength: 20 }), (runs) => {
    // What follows an opening fence on its line is the language's name, which Slack has no use for.
    const text = runs.join("").replace(/`+/g, "$&\n");
    const pieces = render(text);
    const isSound = (piece) =>
      piece.length <= 4000 && piece.isWellFormed() && !/<(?!https:[^<>]*>)|&(?!amp;|lt;|gt;)/.test(piece);
    return pieces.every(isSound) && pieces.join("").split("ж").length === text.split("ж").length;
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 6, numRuns: 300 }));
});

t.test("a link from Slack keeps its address, unless its label is that address", async (t) => {
  const cases = [
    ["<https://example.com/docs|docs>", "docs (https://example.com/docs)"],
    ["<https://example.com/?from=example.org|example.org>", "example.org (https://example.com/?from=example.org)"],
    ["<http://example.com|example.com> <mailto:ada@example.com|ada@example.com>", "example.com ada@example.com"],
    ["<https://example.com|https://example.com>", "https://example.com"],
  ];
  for (const [written, expected] of cases) t.equal(plainText(written, new Map()), expected);
});
