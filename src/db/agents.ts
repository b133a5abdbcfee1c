import type { Json, JsonObject } from "../core/body.js";
import { type Queryable, queryOne } from "./query.js";

export interface StoredTool {
  name: string;
  description: string;
  input: JsonObject;
  /** Absent for a global tool. */
  tenantId?: string;
  approval: boolean;
  approver?: "requester";
  label?: string;
  sql?: true;
  timeoutMs?: number;
  approvalTimeoutMs?: number;
}

export interface StoredAgent {
  name: string;
  config: Json;
  tools: StoredTool[];
}

/** An agent's stored config, with the database's tools that it can list. Undefined once its tenant is deleted. */
export function readAgent(db: Queryable, actorId: string): Promise<StoredAgent | undefined> {
  return queryOne(
    db,
    `select i.name, i.config, (
       select coalesce(jsonb_agg(jsonb_strip_nulls(jsonb_build_object(
         'name', t.name, 'description', t.description, 'approval', t.approval,
         'tenantId', t.tenant_id, 'approver', nullif(t.approver, 'app'), 'label', t.label,
         'sql', nullif(t.handler is not null, false),
         'timeoutMs', ceil(extract(epoch from t.timeout) * 1000),
         'approvalTimeoutMs', ceil(extract(epoch from t.approval_timeout) * 1000)
       )) || jsonb_build_object('input', t.input_schema)), '[]')
       from yoke_private.tools_for(i.tenant_id) t
     ) as tools
     from yoke.actor_instances i where i.actor_id = $1`,
    [actorId],
  );
}
