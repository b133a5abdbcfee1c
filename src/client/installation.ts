import type { JsonObject } from "../core/body.js";
import type { HookKind } from "../core/hooks.js";
import type { ToolCall } from "../core/records.js";
import type { LimitName } from "../db/credentials.js";
import { interval, type UnboundKernel } from "./kernel.js";
import { Stream } from "./stream.js";
import { type ClaimOptions, claimCalls } from "./tools.js";

export interface ToolDefinition {
  description: string;
  inputSchema?: JsonObject;
  /** The name of a SECURITY DEFINER function. Without it the tool is external. */
  handler?: string;
  approval?: boolean;
  timeoutMs?: number;
  approvalTimeoutMs?: number;
  /** Only this tenant's agents see the tool. */
  tenantId?: string;
  /** A line that participants see while a call runs. */
  label?: string;
  /** With "requester", each call needs approval, and the person who asked may give it. */
  approver?: "app" | "requester";
}

export interface Limit {
  name: LimitName;
  value: number;
}

/** The SQL functions that concern every tenant at once. */
export interface InstallationClient {
  tools: {
    define(name: string, tool: ToolDefinition): Promise<void>;
    drop(name: string, options?: { tenantId?: string }): Promise<void>;
    claim(names: string[], options?: ClaimOptions): Promise<ToolCall[]>;
  };
  hooks: {
    /** `agent` is a name, or `*`. `handler` is the name of a SECURITY DEFINER function. */
    define(agent: string, kind: HookKind, handler: string, options?: { timeoutMs?: number }): Promise<void>;
    drop(agent: string, kind: HookKind): Promise<void>;
  };
  access: {
    grant(role: string, level: "app" | "member"): Promise<void>;
    revoke(role: string): Promise<void>;
  };
  /** What each actor may do with its tokens: in one tenant, or else in all that have no limit of their own. */
  limits: {
    /** Null takes a change back. */
    set(name: LimitName, value: number | null, options?: { tenantId?: string }): Promise<void>;
    list(options?: { tenantId?: string }): Promise<Limit[]>;
  };
  stream: Stream;
}

export function installationClient(kernel: UnboundKernel): InstallationClient {
  return {
    tools: {
      define: async (name, { description, inputSchema, handler, approval, timeoutMs, approvalTimeoutMs, ...rest }) =>
        kernel.run("tool_define", {
          ...{ name, description, inputSchema, handler, approval },
          ...{ tenantId: rest.tenantId, label: rest.label, approver: rest.approver },
          timeout: interval(timeoutMs),
          approvalTimeout: interval(approvalTimeoutMs),
        }),
      drop: (name, { tenantId } = {}) => kernel.run("tool_drop", { name, tenantId }),
      claim: (names, options) => claimCalls(kernel, names, options),
    },
    hooks: {
      define: (agent, kind, handler, { timeoutMs } = {}) =>
        kernel.run("hook_define", { agent, kind, handler, timeout: interval(timeoutMs) }),
      drop: (agent, kind) => kernel.run("hook_drop", { agent, kind }),
    },
    access: {
      grant: (role, level) => kernel.run("access_grant", { role, level }),
      revoke: (role) => kernel.run("access_revoke", { role }),
    },
    limits: {
      set: (name, value, { tenantId } = {}) => kernel.run("limit_set", { name, value, tenantId }),
      list: ({ tenantId } = {}) => kernel.many("limit_list", { tenantId }) as Promise<Limit[]>,
    },
    stream: new Stream(kernel),
  };
}
