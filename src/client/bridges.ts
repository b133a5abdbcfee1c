import type { BridgeLookup, PlatformEvent } from "../core/bridge.js";
import type { Kernel } from "./kernel.js";

export class Bridges {
  readonly #kernel: Kernel;

  constructor(kernel: Kernel) {
    this.#kernel = kernel;
  }

  async receive(bridge: string, event: PlatformEvent): Promise<void> {
    await this.#kernel.run("bridge_receive", { bridge, event });
  }

  lookup(bridge: string, thread: string, id?: string): Promise<BridgeLookup> {
    return this.#kernel.one("bridge_lookup", { bridge, thread, id });
  }
}
