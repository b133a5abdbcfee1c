import { speaksChat, whenRefused, withChatFields } from "./remedy.js";

/** OpenAI's reasoning models know the output limit only by its newer name, which older servers refuse. */
export const completionTokens = whenRefused({
  suits: speaksChat,
  clue: /max_tokens.{0,200}max_completion_tokens/s,
  mend: ({ maxOutputTokens, ...options }, model) =>
    maxOutputTokens ? withChatFields(options, model, { max_completion_tokens: maxOutputTokens }) : undefined,
});

/** Reasoning models take only their default. */
export const fixedTemperature = whenRefused({
  clue: /temperature/i,
  mend: ({ temperature, ...options }) => (temperature === undefined ? undefined : options),
  caseOf: ({ options: { temperature, providerOptions } }) =>
    temperature === undefined ? "" : JSON.stringify([temperature, providerOptions]),
});

/** Some servers refuse the field that asks for usage. Most of those report it unasked. */
export const noStreamOptions = whenRefused({
  suits: ({ provider }) => provider === "compatible.chat",
  clue: /stream_options|include_usage/,
  mend: (options, model) => withChatFields(options, model, { stream_options: undefined }),
});
