import { bridgeHost } from "../bridges/host.js";
import type { Bridge } from "../core/bridge.js";
import type { App } from "./app.js";
import { readBytes } from "./input.js";
import type { Services } from "./services.js";

const maxBytes = 2 ** 20;

/** Each bridge authenticates its own requests. It needs the whole body for that, so the size is limited first. */
export function mountBridges(app: App, bridges: Record<string, Bridge>, { pool, blobs, log }: Services): void {
  for (const [name, bridge] of Object.entries(bridges)) {
    const handle = bridge.handle?.bind(bridge);
    if (!handle) continue;
    const host = bridgeHost(name, pool, blobs, log);
    app.post(`/bridges/${name}`, async (context) => {
      const body = await readBytes(context, maxBytes);
      return handle(new Request(context.req.url, { method: "POST", headers: context.req.header(), body }), host);
    });
  }
}
