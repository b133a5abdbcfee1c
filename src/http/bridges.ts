import { bridgeHost } from "../bridges/host.js";
import type { Bridge } from "../core/bridge.js";
import type { App } from "./app.js";
import { readBytes } from "./body.js";
import type { Services } from "./services.js";
import { holding, strangers } from "./shares/request.js";

const maxBytes = 2 ** 20;

/** Each bridge authenticates its own requests. It needs the whole body for that, so the size is limited first. */
export function mountBridges(app: App, bridges: Record<string, Bridge>, services: Services): void {
  const { database, memory, blobs, log } = services;
  for (const [name, bridge] of Object.entries(bridges)) {
    const handle = bridge.handle?.bind(bridge);
    if (!handle) continue;
    const senders = strangers(`bridge ${name}`);
    const host = bridgeHost(name, database.onAccountOf(senders.tenantId), blobs, log);
    app.post(`/bridges/${name}`, (context) => {
      // Each address has a share, as an actor has, so that one stranger cannot keep the platform out.
      const sender = { ...senders, actorId: `${name} ${context.env.incoming.socket.remoteAddress}` };
      return holding(context, memory, sender, async (hold) => {
        const body = await readBytes({ context, hold, services }, senders.tenantId, maxBytes);
        hold.take(2 * body.length);
        return handle(new Request(context.req.url, { method: "POST", headers: context.req.header(), body }), host);
      });
    });
  }
}
