import { setTimeout as sleep } from "node:timers/promises";
import { createClient } from "../../client/client.js";
import type { TenantClient } from "../../client/tenant.js";
import { YokeError } from "../../core/errors.js";
import { stringifyJson } from "../../core/json.js";
import { spellOut } from "../../core/spell-out.js";
import { createPool } from "../../db/connections/pool.js";
import { retryTransient } from "../../db/faults.js";
import { type ForumActivity, readForumActivity } from "../../db/forum-activity.js";
import type { Queryable } from "../../db/query.js";
import { type Forum, joinForum } from "./forum.js";
import { Terminal } from "./terminal.js";
import { Transcript } from "./transcript.js";

const POLL_MS = { busy: 40, idle: 150 };

function notesOn({ trouble, approvals }: ForumActivity): [key: string, text: string][] {
  const notes = approvals.flatMap(({ id, name, input }): [string, string][] => [
    // A note is one line, in which a run of spaces would show as one.
    [`${id} input`, `${name} would run with ${spellOut(stringifyJson(input)).replace(/ (?= )/g, "\\u0020")}`],
    [id, `${name} needs approval: /approve or /deny`],
  ]);
  if (trouble) {
    const text = `${trouble.hasFailed ? "The turn failed" : "Trying again"}: ${trouble.error}`;
    notes.push([trouble.turnId + text, text]);
  }
  return notes;
}

class Chat {
  readonly #db: Queryable;
  readonly #tenant: TenantClient;
  readonly #forum: Forum;
  readonly #stop: AbortController;
  readonly #transcript: Transcript;
  readonly #noted = new Set<string>();

  constructor(db: Queryable, tenant: TenantClient, forum: Forum, stop: AbortController) {
    this.#db = db;
    this.#tenant = tenant;
    this.#forum = forum;
    this.#stop = stop;
    this.#transcript = new Transcript(tenant.conversations, forum);
  }

  async run(): Promise<void> {
    await this.#skipHistory();
    const terminal = new Terminal(this.#stop);
    const { isInteractive } = terminal;
    const { agentName, conversation } = this.#forum;
    const earlier = conversation.lastSeq > 0 ? `, after ${conversation.lastSeq} earlier messages` : "";
    if (isInteractive) terminal.note(`Talking to ${agentName}${earlier}. Ctrl-C quits.`);

    let hasInputEnded = false;
    const readInput = async () => {
      for await (const line of terminal) {
        if (this.#stop.signal.aborted) break;
        if (line.trim()) await this.#send(line, terminal);
        // A person may interrupt the agent. Piped lines are each answered before the next is sent.
        if (!isInteractive) await this.#follow(terminal, () => true);
      }
      hasInputEnded = true;
    };
    try {
      await Promise.all([readInput(), isInteractive && this.#follow(terminal, () => hasInputEnded)]);
    } finally {
      terminal.close();
    }
  }

  async #skipHistory(): Promise<void> {
    await this.#transcript.newLines();
    for (const [key] of notesOn({ ...(await this.#activity()), approvals: [] })) this.#noted.add(key);
  }

  #activity(): Promise<ForumActivity> {
    return readForumActivity(this.#db, this.#forum.conversation.id);
  }

  async #send(text: string, terminal: Terminal): Promise<void> {
    const { conversation, person } = this.#forum;
    const [, decision] = /^\/(approve|deny)$/.exec(text.trim()) ?? [];
    try {
      if (decision) {
        // Only a call that was on the screen when the line was typed, and not one that has come since.
        const shown = new Set(this.#noted);
        const call = (await this.#activity()).approvals.find(({ id }) => shown.has(id));
        if (!call) throw new YokeError("YK404", "no tool call is waiting for approval");
        await this.#tenant.tools[decision as "approve" | "deny"](call.id, { decidedBy: "yoke dev" });
      } else {
        const options = { authorParticipantId: person.id };
        await this.#tenant.conversations.postMessage(conversation.id, { parts: [{ type: "text", text }] }, options);
      }
    } catch (error) {
      if (!(error instanceof YokeError)) throw error;
      terminal.note(`Not sent: ${error.message}`);
      if (!terminal.isInteractive) process.exitCode = 1;
    }
  }

  /** Prints what happens, until the agent is idle and `mayEnd` agrees. */
  async #follow(terminal: Terminal, mayEnd: () => boolean): Promise<void> {
    const { signal } = this.#stop;
    while (!signal.aborted) {
      const isLastIfIdle = mayEnd();
      const activity = await retryTransient(() => this.#activity(), signal);
      for (const line of await this.#transcript.newLines()) terminal.print(line);
      for (const [key, text] of notesOn(activity).filter(([key]) => !this.#noted.has(key))) {
        this.#noted.add(key);
        terminal.note(text);
        if (activity.trouble?.hasFailed && !terminal.isInteractive) process.exitCode = 1;
      }
      if (isLastIfIdle && !activity.isBusy) return;
      await sleep(activity.isBusy ? POLL_MS.busy : POLL_MS.idle);
    }
  }
}

export interface ChatOptions {
  databaseUrl: string;
  agent: string;
  conversation: string;
  stop: AbortController;
}

/** Holds a conversation in the terminal, as tenant "dev", until its input ends or `stop` aborts. */
export async function chat({ databaseUrl, agent, conversation, stop }: ChatOptions): Promise<void> {
  const pool = createPool({ connectionString: databaseUrl, max: 4 });
  const client = createClient({ pool });
  try {
    const tenant = client.tenant("dev");
    await new Chat(pool, tenant, await joinForum(tenant, agent, conversation), stop).run();
  } catch (error) {
    if (!stop.signal.aborted) throw error;
  } finally {
    await client.close();
    await pool.end();
  }
}
