import { createHash } from "node:crypto";
import { setMaxListeners } from "node:events";
import type { ToolContext } from "../../actors/turn/tools/tool-context.js";
import type { AgentTool } from "../../agents/tool.js";
import type { JsonObject } from "../../core/body.js";
import { messageOf } from "../../core/errors.js";
import type { TurnContext } from "../../core/model.js";
import { Failure } from "./failure.js";
import { headersFor } from "./headers.js";
import { ListedTool, type ToolList } from "./listed-tool.js";
import { Lists } from "./lists.js";
import { nameOf } from "./names.js";
import { type Opener, Pool } from "./pool.js";
import { outputOf } from "./result.js";
import { type HeaderValues, type ServerSettings, toolSettingsOf } from "./settings.js";
import type { Warn } from "./warnings.js";

const sessionIdleMs = 10 * 60_000;

const keyOf = (...parts: unknown[]) => createHash("sha256").update(JSON.stringify(parts)).digest("base64");

/** One MCP server, as one worker knows it. A list is shared only by callers whom the server cannot tell apart. */
export class Server {
  readonly #name: string;
  readonly #settings: ServerSettings;
  /** The server's names for the tools that have settings of their own, by the names that models are given. */
  readonly #configured: ReadonlyMap<string, string>;
  readonly #warn: Warn;
  readonly #workerGone: AbortSignal;
  readonly #lists: Lists;
  readonly #pool: Pool;

  constructor(name: string, settings: ServerSettings, warn: Warn, workerGone: AbortSignal) {
    this.#name = name;
    this.#settings = settings;
    this.#configured = new Map(Object.keys(settings.tools ?? {}).map((tool) => [nameOf(name, tool), tool]));
    this.#warn = warn;
    this.#workerGone = workerGone;
    setMaxListeners(0, workerGone);
    this.#lists = new Lists(settings);
    this.#pool = new Pool(settings.url ? sessionIdleMs : 0, workerGone);
  }

  /** Asks for the list ahead of the first step, unless it depends on who is asking. */
  warmUp(): void {
    const { headers = {} } = this.#settings;
    if (typeof headers === "function") return;
    this.#lists.latest(keyOf(headers), () => this.#list(headers), this.#workerGone).catch(() => {});
  }

  /** Undefined if this caller has to do without the server for now. */
  async toolsFor(context: TurnContext, signal: AbortSignal): Promise<ToolList | undefined> {
    try {
      const headers = await headersFor(this.#settings, context, this.#lists.waitMs, signal);
      return headers ? await this.#lists.latest(keyOf(headers), () => this.#list(headers), signal) : undefined;
    } catch (error) {
      signal.throwIfAborted();
      this.#report(error);
      return undefined;
    }
  }

  /** What runs a stored call. It asks nothing of the server until then, so a failure is the call's own result. */
  runner(name: string): AgentTool<ToolContext> {
    const { timeoutMs } = toolSettingsOf(this.#settings, this.#configured.get(name));
    const execute = (input: JsonObject, context: ToolContext) =>
      this.#call(name, input, context).catch((error: unknown) => {
        throw error instanceof Failure ? error.resultFor(this.#name) : error;
      });
    return { description: "", input: {}, takesJson: true, timeoutMs, execute };
  }

  async #call(name: string, input: JsonObject, context: ToolContext): Promise<unknown> {
    const { tenantId, turnId, agent, conversation, requester, branchId } = context;
    const caller = { tenantId, turnId, agent, conversation, requester };
    const headers = await headersFor(this.#settings, caller, this.#lists.waitMs, context.signal);
    if (!headers) throw new Failure("is not open to whoever is asking");
    const listed = (await this.#lists.having(name, keyOf(headers), () => this.#list(headers))).get(name);
    if (!listed) throw new Failure("no longer offers it");
    // A server may keep state in a session, so one serves a single person in a single conversation.
    const session = this.#settings.url
      ? keyOf(headers, tenantId, conversation.id, branchId, agent, requester?.id)
      : keyOf(headers);
    const result = await this.#pool.use(session, this.#opener(headers), (open) => open.call(listed, input, context));
    return outputOf(result, context);
  }

  async #list(headers: HeaderValues): Promise<ToolList> {
    try {
      const entries = await this.#pool.use(keyOf(headers), this.#opener(headers), (open) => open.list());
      const named = new Map(entries.map((entry) => [nameOf(this.#name, entry.name), entry]));
      for (const [name, tool] of this.#configured) {
        if (!named.has(name))
          this.#warn({ server: this.#name, tool }, "An MCP server lacks a tool that the file names.");
      }
      const tools = new Map<string, ListedTool>();
      for (const [name, entry] of [...named].sort(([a], [b]) => (a < b ? -1 : 1))) {
        tools.set(name, new ListedTool(entry, toolSettingsOf(this.#settings, entry.name), this.runner(name)));
      }
      return tools;
    } catch (error) {
      this.#report(error);
      throw error;
    }
  }

  #opener(headers: HeaderValues): Opener {
    return async (onClose) => {
      const { connect } = await import("./client/connect.js");
      const onListChanged = () => this.#lists.expire(keyOf(headers));
      return connect({ settings: this.#settings, headers, signal: this.#workerGone, onClose, onListChanged });
    };
  }

  #report(error: unknown): void {
    if (this.#workerGone.aborted) return;
    const detail = error instanceof Failure ? error.particulars.detail : undefined;
    this.#warn({ server: this.#name, reason: messageOf(error), detail }, "An MCP server did not list its tools.");
  }
}
