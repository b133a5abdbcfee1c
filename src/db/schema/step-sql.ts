// Steps as PL/pgSQL, for the script and the live upgrade alike.
import type { Step } from "./migration-steps.js";

/** One statement, so it is atomic whether or not the tool that runs it opens a transaction. */
export const block = (...parts: string[]) => `do $yoke$
declare
  v_name text;
  v_done integer;
  v_cursor text;
begin
${parts.join("\n")}
end
$yoke$;
`;

export const execute = (sql: string) => `execute $yoke_migration$\n${sql}\n$yoke_migration$`;

export const syncAccess = "perform yoke_private.access_sync();";

/** Runs the batch after `v_cursor`, and moves that on. It is null after the last batch. */
export const runBatch = ({ sql, migration, number }: Step) => `
perform set_config('yoke.cursor', coalesce(v_cursor, ''), true);
${execute(sql)} into v_cursor;
if v_cursor = current_setting('yoke.cursor') then
  raise exception 'step ${number} of ${migration.name} did not move its cursor past "%"', v_cursor;
end if;`;

/** All of a step within the current transaction. `v_cursor` is where an interrupted upgrade left it, or null. */
export function runWhole(step: Step): string {
  switch (step.kind) {
    case "change":
      return `${execute(step.sql)};`;
    case "wait":
      return "";
    case "backfill":
      return `loop${runBatch(step)}\nexit when v_cursor is null;\nend loop;`;
    case "index":
      return `if v_cursor is not null then drop index if exists ${step.index}; end if;\n${execute(step.sql)};`;
  }
}
