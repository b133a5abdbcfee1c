import { type AssistantContent, eachTenant, speaksChat, whenRefused, withAssistants } from "./remedy.js";

const clue = /reasoning(?![_ ]effort)/i;
const hasReasoning = (content: AssistantContent) => content.some((part) => part.type === "reasoning" && part.text);

/** Groq, Cerebras and Mistral refuse a request that has earlier reasoning in a field that they do not know. */
export const refusedReasoning = whenRefused({
  suits: speaksChat,
  clue,
  caseOf: eachTenant,
  mend: (options) =>
    withAssistants(options, (content) => hasReasoning(content) && content.filter(({ type }) => type !== "reasoning")),
});

/** DeepSeek and Kimi want reasoning on every earlier answer, even where a compaction took it. Kimi takes no "". */
export const demandedReasoning = whenRefused({
  suits: speaksChat,
  clue: /reasoning_content/i,
  mend: (options) =>
    withAssistants(options, (content) => !hasReasoning(content) && [{ type: "reasoning", text: " " }, ...content]),
});
