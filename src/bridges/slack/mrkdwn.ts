import MarkdownIt, { type Options, type Token } from "markdown-it";

/** A stretch of Slack's markup. Code is kept apart, since it needs its fences again wherever it is split. */
export interface Block {
  text: string;
  isCode: boolean;
  /** What goes between it and the block before. */
  gap: string;
}

/** The parser reads each line again for every quote around it, and drops what is nested deeper than this. */
const maxNesting = 24;
// Tables stay as they were typed, which is more than Slack could make of their cells.
const parser = new MarkdownIt({ maxNesting } as Options).disable("table");
const marks: Record<string, string> = { strong: "*", em: "_", s: "~" };
const entities: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };

/** Slack finds mentions between angle brackets, in code too. */
export function escapeText(text: string): string {
  return text.replace(/[&<>]/g, (character) => entities[character] as string);
}

export function markdownBlocks(markdown: string): Block[] {
  const tokens = parser.parse(markdown, {});
  if (tokens.some(({ level }) => level >= maxNesting - 1))
    return [{ text: escapeText(markdown), isCode: false, gap: "\n\n" }];
  const blocks: Block[] = [];
  let [quotes, lists, bullet, gap] = [0, 0, "", "\n\n"];
  const add = (text: string, isCode: boolean): void => {
    blocks.push({ text, isCode, gap });
    [bullet, gap] = ["", lists > 0 ? "\n" : "\n\n"];
  };
  const addProse = (text: string): void => {
    const margin = (quotes > 0 ? "> " : "") + "    ".repeat(Math.min(Math.max(lists - 1, 0), 4));
    add(margin + bullet + text.replaceAll("\n", `\n${margin}`), false);
  };

  for (const [index, token] of tokens.entries()) {
    const { type, nesting, content } = token;
    if (type.startsWith("blockquote_")) quotes += nesting;
    else if (/_list_/.test(type)) lists += nesting;
    else if (type === "list_item_open") bullet += token.info ? `${token.info}. ` : "• ";
    else if (type === "hr") addProse("———");
    else if (type === "inline") addProse(inline(token.children ?? [], tokens[index - 1]?.type === "heading_open"));
    else if (type === "list_item_close" && bullet) addProse("");
    else if (type === "fence" || type === "code_block") {
      if (bullet) addProse("");
      // Slack has no longer fence to put around three backticks, so a zero-width space parts them.
      add(escapeText(content.replace(/\n$/, "")).replace(/`(?=``)/g, "`\u200b"), true);
    }
    if (lists === 0) gap = "\n\n";
  }
  return blocks;
}

function inline(tokens: Token[], isHeading: boolean): string {
  let written = "";
  let link: { href: string; before: string } | undefined;
  for (const token of tokens) {
    const { type, tag, content } = token;
    if (type === "link_open") [link, written] = [{ href: token.attrGet("href") ?? "", before: written }, ""];
    else if (type === "link_close" && link) [written, link] = [link.before + linkTo(link.href, written), undefined];
    else if (type === "image")
      written += link ? escapeText(content) : linkTo(token.attrGet("src") ?? "", escapeText(content));
    else if (type === "code_inline") written += `\`${escapeText(content)}\``;
    else if (type.endsWith("break")) written += link ? " " : "\n";
    else if (!(isHeading && tag === "strong")) written += marks[tag] ?? escapeText(content);
  }
  return isHeading && written ? `*${written}*` : written;
}

/** Only web and mail addresses go between angle brackets: `[x](!channel)` must not become a mention. */
function linkTo(href: string, label: string): string {
  const address = escapeText(href);
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return `${label} (${address})`;
  return label === "" || label === address ? `<${address}>` : `<${address}|${label}>`;
}
