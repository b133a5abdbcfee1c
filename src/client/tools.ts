import type { Json } from "../core/body.js";
import type { Approval, ToolCall, ToolLabel } from "../core/records.js";
import type { Attachment } from "../core/tool-files.js";
import { interval, type Kernel, type UnboundKernel } from "./kernel.js";
import type { NewestFirst } from "./paging.js";

export interface Decision {
  /** The app must give it. A member is recorded by its actor's id, whatever it gives. */
  decidedBy?: string;
  reason?: string;
}

export interface ClaimOptions {
  maxRows?: number;
  /** How long until a call that you have not completed is offered again. Default: 30 seconds. */
  leaseMs?: number;
}

export interface CompleteOptions {
  isError?: boolean;
  attachments?: readonly Attachment[];
}

export function claimCalls(
  kernel: UnboundKernel,
  names: string[],
  { maxRows, leaseMs }: ClaimOptions = {},
): Promise<ToolCall[]> {
  return kernel.many("tool_claim", { names, maxRows, lease: interval(leaseMs) });
}

export class Tools {
  readonly #kernel: Kernel;

  constructor(kernel: Kernel) {
    this.#kernel = kernel;
  }

  /** Takes this tenant's waiting calls of these external tools. */
  claim(names: string[], options?: ClaimOptions): Promise<ToolCall[]> {
    return claimCalls(this.#kernel, names, options);
  }

  async complete(callId: string, output: Json, { isError, attachments }: CompleteOptions = {}): Promise<ToolCall> {
    return this.#kernel.one("tool_complete", { callId, output: output ?? null, isError, attachments });
  }

  approve(callId: string, { decidedBy, reason }: Decision = {}): Promise<Approval> {
    return this.#kernel.one("tool_approve", { callId, decidedBy, reason });
  }

  deny(callId: string, { decidedBy, reason }: Decision = {}): Promise<Approval> {
    return this.#kernel.one("tool_deny", { callId, decidedBy, reason });
  }

  /** Name either a forum or a turn. */
  listCalls(options: { conversationId?: string; turnId?: string } & NewestFirst): Promise<ToolCall[]> {
    const { conversationId, turnId, beforeId, maxRows } = options;
    return this.#kernel.many("tool_list_calls", { conversationId, turnId, beforeId, maxRows });
  }

  /** The labels of the calls that are running on a timeline. */
  listLabels(conversationId: string, { branchId }: { branchId?: string | null } = {}): Promise<ToolLabel[]> {
    return this.#kernel.many("tool_list_labels", { conversationId, branchId });
  }

  /** A member gets only those that ask it. */
  listApprovals(
    options: { conversationId?: string; status?: Approval["status"] } & NewestFirst = {},
  ): Promise<Approval[]> {
    const { conversationId, status, beforeId, maxRows } = options;
    return this.#kernel.many("tool_list_approvals", { conversationId, status, beforeId, maxRows });
  }
}
