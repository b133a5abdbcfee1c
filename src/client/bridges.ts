import type { PartInput } from "../core/body.js";
import { jsonb } from "../db/query.js";
import type { Kernel } from "./kernel.js";

interface Occurrence {
  /** The platform's id for the message that is new, or that is changed. */
  id: string;
  /** When it happened, by the platform's clock and in any unit. */
  at: number;
}

interface Speaker {
  user: string;
  userName?: string;
}

/** What happened on a chat platform. A message that names an `agent` opens a forum if its thread has none. */
export type PlatformEvent =
  | (Occurrence & Speaker & { kind: "message"; thread: string; parts: PartInput[]; agent?: string })
  | (Occurrence & { kind: "edit"; parts: PartInput[] })
  | (Occurrence & { kind: "deletion" })
  | (Occurrence & Speaker & { kind: "reaction"; name: string; removed?: boolean });

export interface BridgeLookup {
  conversationId: string | null;
  messageId: string | null;
}

export class Bridges {
  readonly #kernel: Kernel;

  constructor(kernel: Kernel) {
    this.#kernel = kernel;
  }

  async receive(bridge: string, event: PlatformEvent): Promise<void> {
    await this.#kernel.run("bridge_receive", { bridge, event: jsonb(event) });
  }

  lookup(bridge: string, thread: string, id?: string): Promise<BridgeLookup> {
    return this.#kernel.one("bridge_lookup", { bridge, thread, id });
  }
}
