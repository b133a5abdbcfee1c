import { type Queryable, query } from "./query.js";

export interface Status {
  backlog: { stage: string; pending: number; setAside: number; ageSeconds: number }[];
  turns: { status: string; count: number; inputTokens: number; outputTokens: number }[];
  /** The latest ten turns that failed. */
  failures: { id: string; tenantId: string; conversationId: string; finishedAt: Date; error: string }[];
  workers: {
    id: string;
    hostname: string;
    pid: number;
    concurrency: number;
    runningTurns: number;
    listening: boolean;
    startedAt: Date;
  }[];
}

export function readBacklog(db: Queryable): Promise<Status["backlog"]> {
  return query(
    db,
    `select stage, pending, set_aside, round(extract(epoch from age), 1)::float8 as age_seconds
    from yoke.backlog order by array_position('{ingestion,processor,egress}', stage)`,
  );
}

export async function readStatus(db: Queryable): Promise<Status> {
  return {
    backlog: await readBacklog(db),
    turns: await query(
      db,
      `select status, count(*), sum(input_tokens)::bigint as input_tokens, sum(output_tokens)::bigint as output_tokens
      from yoke.turns group by status order by array_position('{queued,running,waiting,done,failed,cancelled}', status)`,
    ),
    failures: await query(
      db,
      `select id, tenant_id, conversation_id, finished_at, error
      from yoke.turns where status = 'failed' order by finished_at desc limit 10`,
    ),
    workers: await query(
      db,
      "select id, hostname, pid, concurrency, running_turns, listening, started_at from yoke.workers order by started_at",
    ),
  };
}
