import { type Queryable, query } from "./query.js";

export interface Status {
  backlog: { stage: string; pending: number; setAside: number; ageSeconds: number }[];
  turns: { status: string; count: number; inputTokens: number; outputTokens: number }[];
  /** The ten commonest reasons for which turns are queued again. */
  delays: { turns: number; since: Date; cause: string }[];
  /** The models that calls are held back from. */
  outages: { model: string; state: string; waitingTurns: number; nextCallAt: Date; cause: string }[];
  /** The latest ten turns that failed. */
  failures: { id: string; tenantId: string; conversationId: string; finishedAt: Date; error: string }[];
  /** Erased files whose bytes a worker has tried and failed to remove. */
  unremovedFiles: { files: number; since: Date; cause: string }[];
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
      // The view would look each turn's tokens up by itself.
      `select t.status, count(*), coalesce(sum(u.input), 0) as input_tokens, coalesce(sum(u.output), 0) as output_tokens
      from yoke.turns t left join (
        select turn_id, sum(input_tokens) as input, sum(output_tokens) as output from yoke.usage group by turn_id
      ) u on u.turn_id = t.id
      group by t.status order by array_position('{queued,running,waiting,done,failed,cancelled}', t.status)`,
    ),
    delays: await query(
      db,
      `select count(*) as turns, min(created_at) as since, error as cause from yoke.turns
      where finished_at is null and status = 'queued' and error is not null group by error order by 1 desc, 2 limit 10`,
    ),
    outages: await query(
      db,
      "select model, state, waiting_turns, next_call_at, cause from yoke.model_outages order by 3 desc, 1 limit 10",
    ),
    failures: await query(
      db,
      `select id, tenant_id, conversation_id, finished_at, error
      from yoke.turns where status = 'failed' order by finished_at desc limit 10`,
    ),
    unremovedFiles: await query(db, "select files, since, cause from yoke.unremoved_files order by since"),
    workers: await query(
      db,
      `select id, hostname, pid, concurrency, running_turns, listening, started_at
      from yoke.workers order by started_at`,
    ),
  };
}
