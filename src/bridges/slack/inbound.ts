import type { PartInput } from "../../core/body.js";
import type { BridgeHost, PlatformEvent } from "../../core/bridge.js";
import type { SlackEvent, SlackMessage } from "./events.js";
import { fetchFile, missingFile } from "./files.js";
import { threadHistory } from "./history.js";
import { mentionedUsers, plainText } from "./plain-text.js";
import { classify } from "./web-api.js";
import type { Workspace } from "./workspace.js";

const namesPerMessage = 10;

/** Turns one workspace's events into Yoke's. Repeats, and events that overtake each other, are dealt with in SQL. */
export class Inbound {
  readonly #workspace: Workspace;
  readonly #lastInThread = new Map<string, Promise<void>>();

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  async take(event: SlackEvent, host: BridgeHost): Promise<void> {
    if (event.kind === "message") return this.#takeInTurn(event, host);
    const change = await this.#change(event);
    if (change) await host.receive(this.#workspace.settings.tenantId, change);
  }

  /** One at a time for each thread, so that a file is fetched once, and the question after it does not pass it. */
  async #takeInTurn(message: SlackMessage, host: BridgeHost): Promise<void> {
    const root = message.thread_ts ?? (message.channel_type === "im" ? undefined : message.ts);
    const thread = this.#workspace.address(message.channel, root);
    const take = (): Promise<void> => this.#takeMessage(message, thread, host);
    const taken = this.#lastInThread.get(thread)?.then(take, take) ?? take();
    this.#lastInThread.set(thread, taken);
    await taken.finally(() => this.#lastInThread.get(thread) === taken && this.#lastInThread.delete(thread));
  }

  async #takeMessage(message: SlackMessage, thread: string, host: BridgeHost): Promise<void> {
    const workspace = this.#workspace;
    const { tenantId, agent } = workspace.settings;
    const { user, channel, ts, text, files } = message;
    const ownId = await this.#ownId(host);
    const callsAgent =
      message.type === "app_mention" || message.channel_type === "im" || mentionedUsers(text).includes(ownId);
    if (user === ownId || (!callsAgent && !message.thread_ts)) return;

    const id = workspace.address(channel, ts);
    const { conversationId, messageId } = await host.lookup(tenantId, thread, id);
    if (messageId) return;
    // A message in a thread that nobody has called the agent to is held only briefly, and without its files.
    const isWanted = callsAgent || conversationId !== null;
    const [userName, written, attached, history] = await Promise.all([
      workspace.nameOf(user),
      text === "" ? [] : this.#textParts(text),
      Promise.all(files.map((file) => (isWanted ? fetchFile(workspace, file, host) : missingFile(file)))),
      callsAgent && !conversationId ? threadHistory(workspace, message) : undefined,
    ]);
    const parts = [...written, ...attached];
    if (parts.length === 0) return;
    await host.receive(tenantId, {
      kind: "message",
      ...{ id, at: Number(ts), thread, user, userName, parts, history },
      agent: callsAgent ? agent : undefined,
      direct: message.channel_type === "im" || undefined,
    });
  }

  async #change(event: Exclude<SlackEvent, SlackMessage>): Promise<PlatformEvent | undefined> {
    const workspace = this.#workspace;
    if (event.kind === "reaction") {
      const { user, item, reaction } = event;
      return {
        kind: "reaction",
        id: workspace.address(item.channel, item.ts),
        at: Number(event.event_ts),
        ...{ user, userName: await workspace.nameOf(user), name: `:${reaction}:` },
        removed: event.type === "reaction_removed",
      };
    }
    const id = workspace.address(event.channel, event.kind === "deletion" ? event.deleted_ts : event.message.ts);
    if (event.kind !== "edit") return { kind: "deletion", id, at: Number(event.ts) };
    // Link previews and new replies also change a message.
    const { text, edited } = event.message;
    if (event.previous_message ? text === event.previous_message.text : !edited) return undefined;
    return { kind: "edit", id, at: Number(edited?.ts ?? event.ts), parts: await this.#textParts(text) };
  }

  async #ownId(host: BridgeHost): Promise<string> {
    const { userId = "" } = await this.#workspace.identity().catch((error: unknown) => {
      const refusal = classify(error);
      host.log.error({ team: this.#workspace.team, reason: refusal.message }, "Slack did not confirm the bot token.");
      throw refusal;
    });
    return userId;
  }

  async #textParts(text: string): Promise<PartInput[]> {
    const names = await this.#workspace.namesOf(mentionedUsers(text).slice(0, namesPerMessage));
    return [{ type: "text", text: plainText(text, names) }];
  }
}
