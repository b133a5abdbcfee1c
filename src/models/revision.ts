import type { LanguageModelV3StreamPart } from "@ai-sdk/provider";

/** Corrects the text block that is open, for which the AI SDK's streams have no part of their own. */
export class Revision {
  /** Takes the place of all the block's text so far. */
  readonly text: string;
  /** What was taken out of it because it is reasoning. */
  readonly reasoning: string;

  constructor(text: string, reasoning = "") {
    this.text = text;
    this.reasoning = reasoning;
  }

  asPart(): LanguageModelV3StreamPart {
    return { type: "raw", rawValue: this };
  }
}
