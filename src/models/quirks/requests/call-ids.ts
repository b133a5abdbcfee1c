import { createHash } from "node:crypto";
import type { LanguageModelV3Message } from "@ai-sdk/provider";
import { whenRefused } from "./remedy.js";

/** Mistral's models take only ids of nine letters and digits. */
export const shortCallIds = whenRefused({
  clue: /call[_ ]?ids?\b.{0,200}\b(9|nine)\b/is,
  mend(options) {
    const prompt = options.prompt.map((message) => {
      if (message.role === "system") return message;
      const content = message.content.map((part) =>
        "toolCallId" in part ? { ...part, toolCallId: shortId(part.toolCallId) } : part,
      );
      return { ...message, content } as LanguageModelV3Message;
    });
    return { ...options, prompt };
  },
});

function shortId(id: string): string {
  if (/^[A-Za-z0-9]{9}$/.test(id)) return id;
  return createHash("sha256").update(id).digest("base64").replace(/\W/g, "").slice(0, 9);
}
