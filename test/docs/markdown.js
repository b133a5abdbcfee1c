import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import MarkdownIt from "markdown-it";
import { checkout } from "../support/cli.js";

export const manual = ["README.md", ...readdirSync(join(checkout, "docs")).map((name) => `docs/${name}`)].filter(
  (path) => path.endsWith(".md"),
);

/** The anchor that GitHub gives a heading. */
const anchorOf = ({ children }) =>
  children
    .map(({ content }) => content)
    .join("")
    .toLowerCase()
    .replace(/[^\p{L}\p{N} _-]/gu, "")
    .replaceAll(" ", "-");

/** The code blocks, links and anchors of a Markdown file in the checkout. */
export function readPage(path) {
  const tokens = new MarkdownIt().parse(readFileSync(join(checkout, path), "utf8"), {});
  return {
    blocks: tokens
      .filter(({ type }) => type === "fence" || type === "code_block")
      .map(({ info, content, map }) => ({ language: info, code: content, place: `${path}:${map[0] + 1}` })),
    links: tokens
      .flatMap(({ children }) => children ?? [])
      .flatMap((token) => token.attrGet("href") ?? token.attrGet("src") ?? []),
    anchors: tokens.filter((_, index) => tokens[index - 1]?.type === "heading_open").map(anchorOf),
  };
}
