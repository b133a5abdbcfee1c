import type pg from "pg";
import type { Migration } from "./migration-files.js";
import { checkHistory, migrationSql } from "./migration-script.js";
import { type Step, stepsOf } from "./migration-steps.js";
import { assertNoObstacles } from "./obstacles.js";
import { isInstalled, readProgress } from "./progress.js";
import { rehearse } from "./rehearsal.js";
import { StepRunner } from "./step-runner.js";
import { block } from "./step-sql.js";
import { commit, exclusively } from "./transaction.js";

const FIRST_REPORT_MS = 1000;
const REPORT_EVERY_MS = 5000;

/** Gives the steps to run, each with its locks. An empty or current database gets the script instead, and no steps. */
async function plan(client: pg.Client, migrations: Migration[]): Promise<Map<Step, string[]>> {
  const steps = migrations.flatMap(stepsOf);
  const { rows } = await client.query<{ installed: boolean }>(`select ${isInstalled} as installed`);
  const { pending, cursor } = rows[0]?.installed ? await readProgress(client, steps) : { pending: steps, cursor: null };
  if (pending.length === 0 || pending.length === steps.length) {
    await commit(client, migrationSql(migrations));
    return new Map();
  }

  await client.query(block(checkHistory(migrations)));
  // An index whose build has begun is Yoke's own, and is not in the way of its name.
  const [next] = pending;
  const begun = next?.kind === "index" && cursor !== null ? next : undefined;
  const ahead = pending.filter((step) => step !== begun);
  const behind = steps.filter((step) => !ahead.includes(step));
  const rehearsal = await rehearse(client, behind, ahead);
  await assertNoObstacles(client, rehearsal);
  return new Map(
    pending.map((step) => [step, step.kind === "index" ? [step.table] : (rehearsal.locks.get(step) ?? [])]),
  );
}

/** Installs Yoke in one transaction, or upgrades it step by step. `report` hears of the steps that are slow. */
export async function upgrade(client: pg.Client, migrations: Migration[], report: (line: string) => void) {
  for (const [step, locks] of await exclusively(client, () => plan(client, migrations))) {
    const runner = new StepRunner(client, step, locks);
    const name = `${step.migration.name}, step ${step.number} of ${step.of}${step.title && ` (${step.title})`}`;
    let timer = setTimeout(function tell() {
      report(`${name}: ${runner.status}`);
      timer = setTimeout(tell, REPORT_EVERY_MS);
    }, FIRST_REPORT_MS);
    await runner.run().finally(() => clearTimeout(timer));
  }
}
