import { convert, type HtmlToTextOptions } from "html-to-text";
import mammoth from "mammoth";
import type { Archive } from "./archive.js";

const layout: HtmlToTextOptions = {
  wordwrap: false,
  limits: { maxInputLength: undefined },
  formatters: {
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
    ...["h1", "h2", "h3", "h4", "h5", "h6"].map((selector) => ({ selector, options: { uppercase: false } })),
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

export async function readWord(archive: Archive, buffer: Buffer): Promise<string> {
  await archive.checkSizes();
  const { value: html } = await mammoth.convertToHtml(
    { buffer },
    {
      // No picture is opened, whether it is in the file or linked from it.
      convertImage: mammoth.images.imgElement(async () => ({ src: "" })),
      externalFileAccess: false,
      includeEmbeddedStyleMap: false,
      // The first shows comments. The second keeps a price that is struck out from reading as the one that holds.
      styleMap: ["comment-reference => sup", "strike => del"],
    },
  );
  // mammoth leaves these out, though a letter's sender or an invoice's number is often only there.
  const margins = new Set<string>();
  for (const path of archive.paths.filter((path) => /^word\/(header|footer)\d*\.xml$/.test(path)).sort()) {
    margins.add(await archive.textOf(path));
  }
  margins.delete("");
  const body = convert(html, layout).trim();
  return margins.size === 0 ? body : `${body}\n\n## Headers and footers\n${[...margins].join("\n")}`;
}
