import { WebClient } from "@slack/web-api";
import { LRUCache } from "lru-cache";
import { hourMs } from "../policy.js";
import type { WorkspaceSettings } from "./options.js";
import { clientOptions } from "./web-api.js";

interface Identity {
  userId?: string;
  botId?: string;
}

/** Slack wants an event acknowledged within three seconds, and a name is not worth missing that. */
const nameTimeoutMs = 1000;

/** One installation of the app. */
export class Workspace {
  readonly team: string;
  readonly settings: WorkspaceSettings;
  readonly apiUrl: string;
  readonly #names = new LRUCache<string, string>({ max: 10_000, ttl: hourMs });
  #identity: Identity | undefined;

  constructor(team: string, settings: WorkspaceSettings, apiUrl: string) {
    this.team = team;
    this.settings = settings;
    this.apiUrl = apiUrl;
  }

  client(signal?: AbortSignal): WebClient {
    return new WebClient(this.settings.botToken, clientOptions(this.apiUrl, signal));
  }

  /** A thread's root or any other message; without `ts`, a direct conversation's main line. */
  address(channel: string, ts?: string): string {
    return [this.team, channel, ...(ts ? [ts] : [])].join("/");
  }

  async identity(signal?: AbortSignal): Promise<Identity> {
    if (!this.#identity) {
      const answer = await this.client(signal).auth.test();
      this.#identity = { userId: answer.user_id, botId: answer.bot_id };
    }
    return this.#identity;
  }

  /** The bot goes by its agent's name. */
  async namesOf(users: string[]): Promise<Map<string, string | undefined>> {
    const { userId } = await this.identity();
    const named = users.map(
      async (user) => [user, user === userId ? this.settings.agent : await this.nameOf(user)] as const,
    );
    return new Map(await Promise.all(named));
  }

  /** Undefined if Slack does not say in time. */
  async nameOf(user: string): Promise<string | undefined> {
    if (!this.#names.has(user)) {
      const answer = await this.client(AbortSignal.timeout(nameTimeoutMs))
        .users.info({ user })
        .catch(() => undefined);
      this.#names.set(user, answer?.user?.profile?.display_name || answer?.user?.real_name || answer?.user?.name);
    }
    return this.#names.get(user);
  }
}

export function parseAddress(address: string): { team: string; channel: string; ts?: string } {
  const [team = "", channel = "", ts] = address.split("/");
  return { team, channel, ts };
}
