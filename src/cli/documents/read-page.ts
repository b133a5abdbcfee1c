import type { HtmlToTextOptions } from "html-to-text";
import { DomUtils, parseDocument } from "htmlparser2";
import { htmlText } from "../../capabilities/files/formats/html.js";

/** What every page of a site repeats would match every question about the site. */
const furniture = ["head", "title", "nav", "body > header", "body > footer", "template", "svg", "[hidden]"];

const article: HtmlToTextOptions = {
  formatters: {
    // Without a fence, a comment in code would be taken for a heading.
    fenced(element, walk, builder) {
      builder.openBlock({ isPre: true, leadingLineBreaks: 2 });
      walk(element.children, builder);
      builder.closeBlock({ trailingLineBreaks: 2, blockTransform: (code) => `~~~~\n${code.trimEnd()}\n~~~~` });
    },
  },
  selectors: [
    ...furniture.map((selector) => ({ selector, format: "skip" })),
    { selector: "pre", format: "fenced" },
    { selector: "img", format: "skip" },
    { selector: "a", options: { hideLinkHrefIfSameAsText: true, noAnchorUrl: true } },
  ],
};

/** A web page's title, and its text with Markdown's headings. Of a page that has a `<main>`, only that is read. */
export function readPage(html: string): { title: string | undefined; body: string } {
  const page = parseDocument(html);
  const first = (name: string) => DomUtils.findOne((element) => element.name === name, page.children);
  const [title, main] = [first("title"), first("main")];
  return {
    title: title && title.parent?.type === "tag" && title.parent.name === "svg" ? undefined : textIn(title),
    body: htmlText(html, main ? { ...article, baseElements: { selectors: ["main"] } } : article),
  };
}

function textIn(element: ReturnType<typeof DomUtils.findOne>): string | undefined {
  return element ? DomUtils.textContent(element).replace(/\s+/g, " ").trim() : undefined;
}
