import type { DeliveryRecord, SetAsideRow, StageBacklog, TenantWorker, UsageDay } from "../core/records.js";
import { Agents } from "./agents.js";
import { Blobs } from "./blobs.js";
import { Bridges } from "./bridges.js";
import { Conversations, type Merged } from "./conversations.js";
import { Citations, Documents } from "./documents.js";
import type { Kernel } from "./kernel.js";
import { Keys } from "./keys.js";
import type { NewestFirst, OldestFirst } from "./paging.js";
import { Replies } from "./replies.js";
import { Tools } from "./tools.js";
import { Turns } from "./turns.js";
import type { WatchHub } from "./watch-hub.js";

/** Each SQL function that takes a tenant, grouped by its prefix: `agent_pause` is `agents.pause`. */
export interface TenantClient {
  conversations: Conversations;
  agents: Agents;
  turns: Turns;
  tools: Tools;
  replies: Replies;
  documents: Documents;
  citations: Citations;
  blobs: Blobs;
  keys: Keys;
  bridges: Bridges;
  deliveries: {
    /** All of one conversation's, or else those that have failed. */
    list(options?: { conversationId?: string } & NewestFirst): Promise<DeliveryRecord[]>;
    retry(deliveryId: string): Promise<DeliveryRecord>;
  };
  setAside: {
    list(page?: OldestFirst<number>): Promise<SetAsideRow[]>;
    retry(id: number): Promise<void>;
    discard(id: number): Promise<void>;
  };
  usage: {
    /** Days are in UTC, written YYYY-MM-DD, and both ends are included. Default: the last 30. */
    byDay(options?: { firstDay?: string; lastDay?: string; agentName?: string }): Promise<UsageDay[]>;
  };
  backlog(): Promise<StageBacklog[]>;
  workers(): Promise<TenantWorker[]>;
  /** Deletes everything that Yoke holds for the tenant. */
  delete(): Promise<void>;
}

export function tenantClient(kernel: Kernel, hub: WatchHub, merged: Merged | undefined): TenantClient {
  return {
    conversations: new Conversations(kernel, hub, merged),
    agents: new Agents(kernel),
    turns: new Turns(kernel),
    tools: new Tools(kernel),
    replies: new Replies(kernel),
    documents: new Documents(kernel),
    citations: new Citations(kernel),
    blobs: new Blobs(kernel),
    keys: new Keys(kernel),
    bridges: new Bridges(kernel),
    deliveries: {
      list: ({ conversationId, beforeId, maxRows } = {}) =>
        kernel.many("delivery_list", { conversationId, beforeId, maxRows }),
      retry: (deliveryId) => kernel.one("delivery_retry", { deliveryId }),
    },
    setAside: {
      list: ({ afterId, maxRows } = {}) => kernel.many("set_aside_list", { afterId, maxRows }),
      retry: (id) => kernel.run("set_aside_retry", { id }),
      discard: (id) => kernel.run("set_aside_discard", { id }),
    },
    usage: {
      byDay: ({ firstDay, lastDay, agentName } = {}) => kernel.many("usage_by_day", { firstDay, lastDay, agentName }),
    },
    backlog: () => kernel.many("tenant_backlog"),
    workers: () => kernel.many("tenant_workers"),
    delete: () => kernel.run("tenant_delete"),
  };
}
