import type { BridgeLookup } from "../core/bridge.js";
import type * as records from "../core/records.js";
import type { Rows } from "./generated/rows.js";
import type { Matching } from "./narrowed.js";

type Checked<
  Shapes extends { [Name in keyof Shapes]: Name extends keyof Rows ? Matching<Name, Shapes[Name]> : never },
> = Shapes;

/** The record that users see for each public row. This stops compiling when a column and its field differ. */
type Records = Checked<{
  "yoke.actor_instances": records.AgentInstance;
  "yoke.actors": records.Actor;
  "yoke.approvals": records.Approval;
  "yoke.blobs": records.BlobRecord;
  "yoke.branches": records.Branch;
  "yoke.bridge_lookup": BridgeLookup;
  "yoke.citations": records.Citation;
  "yoke.conversation_reply_progress": records.ReplyProgress;
  "yoke.conversations": records.Conversation;
  "yoke.deliveries": records.DeliveryRecord;
  "yoke.document_search": records.Passage;
  "yoke.documents": records.DocumentRecord;
  "yoke.held_replies": records.HeldReply;
  "yoke.key_create": { id: string; key: string };
  "yoke.key_mint_token": records.ActorToken;
  "yoke.keys": records.ApiKey;
  "yoke.linked_messages": records.LinkedMessage;
  "yoke.messages": records.Message;
  "yoke.monologues": records.Monologue;
  "yoke.participants": records.Participant;
  "yoke.roster": records.RosterEntry;
  "yoke.schedules": records.Schedule;
  "yoke.set_aside": records.SetAsideRow;
  "yoke.stream": records.StreamEvent;
  "yoke.subscriptions": records.Subscription;
  "yoke.tenant_backlog": records.StageBacklog;
  "yoke.tenant_workers": records.TenantWorker;
  "yoke.tool_calls": records.ToolCall;
  "yoke.tool_list_labels": records.ToolLabel;
  "yoke.turn_explain": records.Finding;
  "yoke.turns": records.Turn;
  "yoke.usage_by_day": records.UsageDay;
}>;

/** A row as calls give it: its record if it has one, and otherwise as generated. */
export type Row<Name extends keyof Rows> = Name extends keyof Records ? Records[Name] : Rows[Name];
