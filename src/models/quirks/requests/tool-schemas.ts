import type { LanguageModelV3Message } from "@ai-sdk/provider";
import type { JsonObject } from "../../../core/body.js";
import type { Quirk } from "../../exchange.js";
import { fullSchema } from "../../schemas/full.js";
import { plainSchema } from "../../schemas/plain.js";

/**
 * One schema that a provider refuses fails every request that lists its tool. Yoke checks each call against the real
 * schema, so a provider can be given a looser one, with what was taken out of it told in words. The rules follow the
 * model's name, since gateways pass schemas on.
 */
export const toolSchemas: Quirk = (next, { modelId }) => {
  const isClaude = /claude/i.test(modelId);
  const isOpenAi = /(^|\/)(gpt-\d|o\d)/i.test(modelId);
  const shapes = new WeakMap<object, JsonObject>();
  function shaped(schema: object): JsonObject {
    let shape = shapes.get(schema);
    if (!shape) {
      shape = isClaude || isOpenAi ? fullSchema(schema as JsonObject, isClaude) : plainSchema(schema as JsonObject);
      shapes.set(schema, shape);
    }
    return shape;
  }

  return (call) => {
    if (!call.options.tools) return next(call);
    const tools = call.options.tools.map((tool) =>
      tool.type === "function" ? { ...tool, name: aliasOf(tool.name), inputSchema: shaped(tool.inputSchema) } : tool,
    );
    const renamed = call.options.tools.filter(({ name }) => aliasOf(name) !== name);
    if (renamed.length === 0) return next({ ...call, options: { ...call.options, tools } });

    const names = new Map(renamed.map(({ name }) => [aliasOf(name), name]));
    return next({
      ...call,
      options: { ...call.options, tools, prompt: call.options.prompt.map(withAliases) },
      emit: (part) =>
        call.emit("toolName" in part ? { ...part, toolName: names.get(part.toolName) ?? part.toolName } : part),
    });
  };
};

/** Gemini wants a name to start with a letter or an underscore. */
const aliasOf = (name: string) => (/^[\d-]/.test(name) ? `__${name}`.slice(0, 64) : name);

function withAliases(message: LanguageModelV3Message): LanguageModelV3Message {
  if (message.role === "system" || message.role === "user") return message;
  const content = message.content.map((part) =>
    "toolName" in part ? { ...part, toolName: aliasOf(part.toolName) } : part,
  );
  return { ...message, content } as LanguageModelV3Message;
}
