import { ModelError } from "../../../core/errors.js";
import type { Quirk } from "../../exchange.js";

/** Offers a provider its own tools, such as its web search, in the form that tells it to run them itself. */
export const providerTools: Quirk = (next) => (call) => {
  const { request, options } = call;
  if (!request.tools.some(({ provider }) => provider)) return next(call);
  const tools = options.tools?.map((tool) => {
    const own = request.tools.find(({ name }) => name === tool.name)?.provider;
    return own ? { type: "provider" as const, name: tool.name, ...own } : tool;
  });
  return next({
    request,
    options: { ...options, tools },
    emit(part) {
      if (part.type !== "tool-approval-request") return call.emit(part);
      throw new ModelError("permanent", "A tool that the provider runs asked for approval: turn that off in the tool");
    },
  });
};
