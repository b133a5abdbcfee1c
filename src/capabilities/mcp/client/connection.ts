import { setTimeout as sleep } from "node:timers/promises";
import { type Client, StreamableHTTPClientTransport, type Tool } from "@modelcontextprotocol/client";
import type { ToolContext } from "../../../actors/turn/tools/tool-context.js";
import type { JsonObject } from "../../../core/body.js";
import { withDeadline } from "../../../core/deadline.js";
import { Failure } from "../failure.js";
import type { ListedTool, ToolEntry } from "../listed-tool.js";
import type { ToolResult } from "../result.js";
import { explain } from "./explain.js";
import { hideNumbers, malformedKey, revealNumbers } from "./wire.js";

const listMs = 30_000;
const maxListLength = 4_000_000;
/** The client always has a timeout of its own. Yoke's deadlines come through the signal. */
const timeout = 2 ** 31 - 1;

/** The official client, connected. Its methods throw only a Failure. */
export class Connection {
  readonly #client: Client;
  readonly #workerGone: AbortSignal;

  constructor(client: Client, workerGone: AbortSignal) {
    this.#client = client;
    this.#workerGone = workerGone;
  }

  async list(): Promise<ToolEntry[]> {
    try {
      // This is also how a process that has hung comes to be replaced.
      const expired = () => new Failure("did not answer in time", { isBroken: true });
      const { tools } = await withDeadline({ ms: listMs, signal: this.#workerGone, expired }, (signal) =>
        this.#client.listTools(undefined, { signal, timeout, cacheMode: "bypass" }),
      );
      if (JSON.stringify(tools).length > maxListLength) throw new Failure("has a list of tools that is too large");
      return tools.map(entryOf);
    } catch (error) {
      const { message, particulars } = this.#explain(error);
      throw new Failure(message, { ...particulars, mayHaveRun: false });
    }
  }

  async call({ name, tool }: ListedTool, input: JsonObject, context: ToolContext): Promise<ToolResult> {
    try {
      const _meta = { "yoke/idempotencyKey": context.idempotencyKey };
      // From this the client learns which arguments go into headers too.
      const toolDefinition = { name, inputSchema: tool.input } as Tool;
      const { content, structuredContent, isError } = await this.#client.callTool(
        { name, arguments: hideNumbers(input) as JsonObject, _meta },
        { signal: context.signal, timeout, toolDefinition },
      );
      const data = structuredContent === undefined ? undefined : revealNumbers(structuredContent);
      return { content, data, isError: isError === true };
    } catch (error) {
      throw this.#explain(error);
    }
  }

  async close(): Promise<void> {
    const { transport } = this.#client;
    if (transport instanceof StreamableHTTPClientTransport) {
      await Promise.race([transport.terminateSession().catch(() => {}), sleep(2000, undefined, { ref: false })]);
    }
    await this.#client.close();
  }

  #explain(error: unknown): Failure {
    return explain(error, this.#client.transport?.sessionId !== undefined);
  }
}

function entryOf({ name, description = "", inputSchema, annotations, execution, _meta }: Tool): ToolEntry {
  const malformed = _meta?.[malformedKey] ? "its input is not the JSON Schema of an object" : undefined;
  return {
    name,
    description,
    inputSchema: revealNumbers(inputSchema) as JsonObject,
    isReadOnly: annotations?.readOnlyHint === true,
    isIdempotent: annotations?.idempotentHint === true,
    fault: execution?.taskSupport === "required" ? "it runs only as an MCP task" : malformed,
  };
}
