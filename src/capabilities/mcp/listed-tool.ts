import { compileInput } from "../../agents/schema/compile.js";
import type { AgentTool } from "../../agents/tool.js";
import type { JsonObject } from "../../core/body.js";
import { clip, estimateTokens } from "../../core/clip.js";
import { messageOf } from "../../core/errors.js";
import { stringifyJson } from "../../core/json.js";
import type { ToolSettings } from "./settings.js";

/** What Yoke reads of a tool in a server's list. */
export interface ToolEntry {
  name: string;
  description: string;
  inputSchema: JsonObject;
  isReadOnly: boolean;
  isIdempotent: boolean;
  /** Why it cannot be used, if that is known without a look into its schema. */
  fault: string | undefined;
}

/** By the names that models are given, in the order of those names. */
export type ToolList = ReadonlyMap<string, ListedTool>;

export class ListedTool {
  /** The server's name for it. */
  readonly name: string;
  /** As a step offers it, and plans its calls. */
  readonly tool: AgentTool;
  readonly tokens: number;
  #fault: string | undefined;

  constructor(entry: ToolEntry, settings: ToolSettings, runner: AgentTool) {
    const { name, description, inputSchema: input, isReadOnly, isIdempotent, fault } = entry;
    this.name = name;
    this.tool = {
      ...runner,
      description,
      input,
      approval: !isReadOnly,
      idempotent: isIdempotent,
      ...settings,
    };
    // With room for the server's name, and for the keys around these.
    this.tokens = estimateTokens(stringifyJson([name, this.tool.description, input])) + 25;
    this.#fault = fault;
  }

  /** Compiling takes time, so it waits until an agent is to have the tool. */
  get fault(): string | undefined {
    try {
      if (this.#fault === undefined) compileInput(this.tool.input);
    } catch (error) {
      this.#fault = clip(`its input ${messageOf(error)}`, 100);
    }
    return this.#fault;
  }
}
