import { SetupError } from "../core/errors.js";
import { call } from "./call.js";
import type { Narrowed } from "./narrowed.js";
import { type Queryable, query, queryOne } from "./query.js";
import type { Status } from "./status.js";
import type { TurnHold } from "./turns.js";

export interface WorkerReport {
  id: string;
  jobPool: string;
  hostname: string;
  pid: number;
  concurrency: number;
  listening: boolean;
  /** It was out of touch itself just now, so others' silence proves nothing yet. */
  afterGap: boolean;
  /** Its heartbeats get through, and its work does not. */
  isStalled: boolean;
  tasks: string[];
  turns: TurnHold[];
  profile: string;
  /** The settings that ingestion and egress need, for each agent in its file. */
  agents: object;
  /** The tools that it has without the database: the built-in ones and its file's. */
  tools: string[];
  onlyTenantId: string | undefined;
  /** The agents that its file gives a review. `*` stands for all. */
  reviewedAgents: string[];
}

/** `migration` is the latest that has been applied. */
export type HeartbeatAnswer = Narrowed<
  "yoke_private.worker_heartbeat",
  { due: string[]; lost: TurnHold[]; migration: string; epoch: string }
>;

export interface Load {
  backlog: Status["backlog"];
  turns: Narrowed<"yoke_private.turn_counts", { status: string; turns: number }>[];
}

export async function readLoad(db: Queryable): Promise<Load> {
  return {
    backlog: await query(
      db,
      "select stage, pending, set_aside, extract(epoch from age)::float8 as age_seconds from yoke.backlog",
    ),
    turns: (await call(db, "yoke_private.turn_counts")) as Load["turns"],
  };
}

export function sendHeartbeat(db: Queryable, report: WorkerReport): Promise<HeartbeatAnswer> {
  return call(db, "yoke_private.worker_heartbeat", { worker: report }) as Promise<HeartbeatAnswer>;
}

export async function removeWorker(db: Queryable, workerId: string): Promise<void> {
  await call(db, "yoke_private.worker_remove", { workerId });
}

export async function addJobs(db: Queryable, tasks: string[], workerId: string): Promise<void> {
  await call(db, "yoke_private.jobs_add", { tasks, workerId });
}

/** No access level reaches the engine's functions. Where Yoke is not installed, the schema check says so. */
export async function assertOwner(db: Queryable): Promise<void> {
  const [refused] = await query<{ owner: string; role: string }>(
    db,
    `select pg_get_userbyid(nspowner) as owner, current_user as role from pg_namespace
     where nspname = 'yoke_private' and not pg_has_role(nspowner, 'usage')`,
  );
  if (refused) {
    throw new SetupError(
      `A worker must connect as "${refused.owner}", the role that ran \`yoke migrate\`, and not as "${refused.role}".`,
    );
  }
}

/** The engine takes a lock and then reads what the lock protects, which needs a fresh snapshot for each statement. */
export async function assertReadCommitted(db: Queryable): Promise<void> {
  const { level, role } = await queryOne<{ level: string; role: string }>(
    db,
    "select current_setting('default_transaction_isolation') as level, quote_ident(session_user) as role",
  );
  if (level !== "read committed") {
    throw new SetupError(
      `Workers need READ COMMITTED, but transactions default to ${level}: ` +
        `run ALTER ROLE ${role} SET default_transaction_isolation = 'read committed'.`,
    );
  }
}
