import { extractText } from "unpdf";
import { UnreadableError } from "../conversion.js";

/** Undefined if no page has any text. */
export async function pdfText(bytes: Buffer): Promise<string | undefined> {
  const { text: pages } = await extractText(new Uint8Array(bytes)).catch((error: Error) => {
    if (error.name === "PasswordException") throw new UnreadableError("it is locked with a password");
    throw error.name === "InvalidPDFException" ? new UnreadableError("it is damaged") : error;
  });
  if (pages.every((page) => page.trim() === "")) return undefined;
  return pages.map((page, index) => `## Page ${index + 1}\n${page.trim() || "(no text)"}`).join("\n\n");
}
