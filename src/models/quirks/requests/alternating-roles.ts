import type { LanguageModelV3Message, LanguageModelV3Prompt } from "@ai-sdk/provider";
import type { Quirk } from "../../exchange.js";

/** It does no harm if the model comes to say it too. */
const afterResults: LanguageModelV3Message = {
  role: "assistant",
  content: [{ type: "text", text: "I have the results." }],
};

/**
 * Many chat templates, Gemini and Bedrock want the roles to take turns. So neighbouring inputs become one message, as
 * do the results of one step, and the assistant gets a line between those results and the next input. All of this only
 * adds to the prompt's end.
 */
export const alternatingRoles: Quirk = (next, { provider }) => {
  // These protocols take any order, whatever serves them.
  if (/\.(messages|responses)$/.test(provider)) return next;
  return (call) => {
    const runs: LanguageModelV3Prompt[] = [];
    for (const message of call.options.prompt) {
      const run = runs.at(-1);
      const before = run?.[0]?.role;
      if (before === "tool" && message.role === "user") runs.push([afterResults]);
      if (before === message.role && before !== "system") run?.push(message);
      else runs.push([message]);
    }
    return next({ ...call, options: { ...call.options, prompt: runs.map(joined) } });
  };
};

function joined(run: LanguageModelV3Prompt): LanguageModelV3Message {
  if (run.length === 1) return run[0] as LanguageModelV3Message;
  const { providerOptions } = run.findLast((message) => message.providerOptions) ?? {};
  return {
    ...run[0],
    content: run.flatMap<unknown>(({ content }) => content),
    providerOptions,
  } as LanguageModelV3Message;
}
