import type { LanguageModelV3Message, LanguageModelV3Prompt } from "@ai-sdk/provider";
import type { Quirk } from "../../exchange.js";

type User = Extract<LanguageModelV3Message, { role: "user" }>;

/** It does no harm if the model comes to say it too. */
const afterResults: LanguageModelV3Message = {
  role: "assistant",
  content: [{ type: "text", text: "I have the results." }],
};

/**
 * Many chat templates, and Bedrock, want the user and the assistant to take turns. So neighbouring inputs become one
 * message, and the assistant gets a line between a tool's result and the next input. Both only add to the prompt's end.
 */
export const alternatingRoles: Quirk = (next, { provider }) => {
  // These protocols take any order, whatever serves them.
  if (/\.(messages|responses)$/.test(provider)) return next;
  return (call) => {
    const prompt: LanguageModelV3Prompt = [];
    let run: User | undefined;
    for (const message of call.options.prompt) {
      if (message.role !== "user") {
        prompt.push(message);
        run = undefined;
      } else if (run) {
        run.content.push(...message.content);
        run.providerOptions = message.providerOptions ?? run.providerOptions;
      } else {
        if (prompt.at(-1)?.role === "tool") prompt.push(afterResults);
        run = { ...message, content: [...message.content] };
        prompt.push(run);
      }
    }
    return next({ ...call, options: { ...call.options, prompt } });
  };
};
