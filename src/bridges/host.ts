import { Blobs } from "../client/blobs.js";
import { Bridges } from "../client/bridges.js";
import { Kernel } from "../client/kernel.js";
import type { BlobStorage } from "../core/blobs.js";
import type { BridgeHost } from "../core/bridge.js";
import type { Log } from "../core/log.js";
import type { Queryable } from "../db/query.js";

export function bridgeHost(name: string, db: Queryable, blobs: BlobStorage, log: Log): BridgeHost {
  const kernel = (tenantId: string): Kernel => new Kernel(db, { tenantId });
  return {
    log,
    receive: (tenantId, event) => new Bridges(kernel(tenantId)).receive(name, event),
    lookup: (tenantId, thread, id) => new Bridges(kernel(tenantId)).lookup(name, thread, id),
    storeFile: (upload) => blobs.upload(upload, (uploaded) => new Blobs(kernel(upload.tenantId)).register(uploaded)),
  };
}
