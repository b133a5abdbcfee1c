import { convert, type FormatCallback, type HtmlToTextOptions } from "html-to-text";

/** Headings keep Markdown's marks, by which a document is split into passages. */
const heading: FormatCallback = (element, walk, builder) => {
  builder.openBlock({ leadingLineBreaks: 2 });
  walk(element.children, builder);
  builder.closeBlock({
    trailingLineBreaks: 2,
    blockTransform: (text) => text.trim() && `${"#".repeat(Number(element.name?.[1]))} ${text.replace(/\s+/g, " ")}`,
  });
};

const layout: HtmlToTextOptions = {
  wordwrap: false,
  limits: { maxInputLength: undefined },
  formatters: {
    heading,
    // Padding a table into columns would spend the model's tokens on spaces.
    row(row, walk, builder) {
      builder.openBlock({ leadingLineBreaks: 1 });
      builder.addInline("|");
      walk(row.children, builder);
      builder.closeBlock({ trailingLineBreaks: 1 });
    },
    cell(cell, walk, builder) {
      builder.addInline(" ");
      walk(cell.children, builder);
      builder.addInline(" |".repeat(Math.min(Number(cell.attribs?.colspan) || 1, 64)));
    },
  },
  selectors: [
    ...["h1", "h2", "h3", "h4", "h5", "h6"].map((selector) => ({ selector, format: "heading" })),
    { selector: "a", options: { hideLinkHrefIfSameAsText: true } },
    { selector: "img", format: "inlineString", options: { string: "[picture]" } },
    { selector: "del", format: "inlineSurround", options: { prefix: "~~", suffix: "~~" } },
    { selector: "tr", format: "row" },
    ...["td", "th"].flatMap((selector) => [
      { selector, format: "cell" },
      { selector: `${selector} > p`, format: "inline" },
      { selector: `${selector} > p + p`, format: "inlineSurround", options: { prefix: " " } },
    ]),
  ],
};

/** `options` may choose the elements to read, and its selectors win over the usual ones. */
export function htmlText(html: string, { selectors = [], formatters, ...options }: HtmlToTextOptions = {}): string {
  return convert(html, {
    ...{ ...layout, ...options },
    formatters: { ...layout.formatters, ...formatters },
    selectors: [...(layout.selectors ?? []), ...selectors],
  }).trim();
}
