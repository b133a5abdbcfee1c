import type { Quirk } from "../../exchange.js";

/**
 * Unless told otherwise, the Responses API keeps the conversation, so that history becomes references to its copy, and
 * it is strict, which makes every optional argument of a tool required.
 */
export const responsesDefaults: Quirk = (next, { provider }) => {
  const isResponses = provider.endsWith(".responses");
  // Azure's package reads `openai` only while there is nothing under `azure`.
  const name = provider.includes("azure") && isResponses ? "azure" : "openai";
  return (call) => {
    const { providerOptions: given, tools } = call.options;
    const options = {
      ...call.options,
      providerOptions: { ...given, [name]: { store: false, ...given?.openai, ...given?.[name] } },
      tools: isResponses ? tools?.map((tool) => ({ strict: false, ...tool })) : tools,
    };
    return next({ ...call, options });
  };
};
