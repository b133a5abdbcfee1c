import mammoth from "mammoth";
import type { Archive } from "./archive.js";
import { htmlText } from "./html.js";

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
  const body = htmlText(html);
  return margins.size === 0 ? body : `${body}\n\n## Headers and footers\n${[...margins].join("\n")}`;
}
