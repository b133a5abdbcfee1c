import type { LanguageModelV3Message, LanguageModelV3TextPart } from "@ai-sdk/provider";
import { stringifyJson } from "../../../core/json.js";
import { defuseTags } from "../../../core/speech.js";
import type { Quirk } from "../../exchange.js";

/** Bedrock takes no call in a request that offers no tool, and its SDK would drop them. So they are told as text. */
export const callsWithoutTools: Quirk = (next, { provider }) => {
  if (provider !== "amazon-bedrock") return next;
  return (call) => {
    const { options } = call;
    return next(options.tools?.length ? call : { ...call, options: { ...options, prompt: options.prompt.map(told) } });
  };
};

function told(message: LanguageModelV3Message): LanguageModelV3Message {
  if (message.role === "assistant") {
    const content = message.content.map((part) =>
      part.type === "tool-call" ? note(`I called ${part.toolName} with`, part.input) : part,
    );
    return { ...message, content };
  }
  if (message.role !== "tool") return message;
  const content = message.content
    .filter((part) => part.type === "tool-result")
    .map(({ toolName, output }) => note(`${toolName} returned`, "value" in output ? output.value : output));
  return { ...message, role: "user", content };
}

function note(words: string, value: unknown): LanguageModelV3TextPart {
  return { type: "text", text: `[${words} ${defuseTags(stringifyJson(value))}]` };
}
