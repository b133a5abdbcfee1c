import type { ActorToken, ApiKey } from "../core/records.js";
import { interval, type Kernel } from "./kernel.js";

/** Credentials for the HTTP API. */
export class Keys {
  readonly #kernel: Kernel;

  constructor(kernel: Kernel) {
    this.#kernel = kernel;
  }

  /** The key is not stored, so this is the only time that you see it. */
  create({ name }: { name?: string } = {}): Promise<{ id: string; key: string }> {
    return this.#kernel.one("key_create", { name });
  }

  list(): Promise<ApiKey[]> {
    return this.#kernel.many("key_list");
  }

  revoke(keyId: string): Promise<ApiKey> {
    return this.#kernel.one("key_revoke", { keyId });
  }

  /** A token for one actor. It lasts an hour by default, and never longer than the key. */
  mintToken(keyId: string, actorId: string, { lifetimeMs }: { lifetimeMs?: number } = {}): Promise<ActorToken> {
    return this.#kernel.one("key_mint_token", { keyId, actorId, lifetime: interval(lifetimeMs) });
  }
}
