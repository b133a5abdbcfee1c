import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../support/until.js";

const patiently = { timeoutMs: 120_000, intervalMs: 50 };

/** The faults of a run in their seeded order. A quarter of the freezes are brief, and a third of the cuts silent. */
export function planFaults({ kills, freezes, restarts, cuts }, random) {
  const times = (count, kindOf) => Array.from({ length: count }, (_, index) => kindOf(index));
  return random.shuffle([
    ...times(kills, () => "kill"),
    ...times(freezes, (index) => (index % 4 === 3 ? "pause" : "freeze")),
    ...times(restarts, () => "restart"),
    ...times(cuts, (index) => (index % 3 === 2 ? "silence" : "reset")),
  ]);
}

/** Does faults to the workers and the server, and times the recovery from each. */
export class Faults {
  /** Each is `{ kind, recoveryMs?, withRestart? }`. There is no time for a worker that held no turn. */
  done = [];
  #restartedAt = 0;

  constructor({ slots, cluster, query, random }) {
    Object.assign(this, { slots, cluster, query, random });
  }

  /** Resolves when the fault has begun, with a promise of its end. It leaves one worker alone, to take over. */
  async begin(kind) {
    if (kind === "restart") {
      await this.#restart();
      return {};
    }
    const healthy = () => this.slots.filter((slot) => slot.isHealthy);
    await until(() => healthy().length > 1, patiently);
    // A fault that always met the turns just taken over would make them look like its cause.
    await sleep(this.random.between(0, 1000));
    const slot = this.random.pick(healthy());
    slot.isHealthy = false;
    const ended = this.#hurt(slot, kind, this.random.between(0, 1)).then((recovery) => {
      this.done.push({ kind, ...recovery });
    });
    return { ended };
  }

  async #hurt(slot, kind, fraction) {
    const { workerId, proxy } = slot;
    let recovery;
    if (kind === "kill") {
      recovery = Promise.all([this.#takeover(workerId), slot.kill()]).then(([timed]) => timed);
      await slot.kill();
      await slot.start();
    } else if (kind === "reset") {
      proxy.reset();
    } else {
      if (kind === "silence") proxy.cut();
      else slot.signal("SIGSTOP");
      // It comes back just after its turns were taken, when its stale writes are most dangerous.
      if (kind !== "pause") recovery = await this.#takeover(workerId);
      await sleep(fraction * (kind === "pause" ? 4000 : 200));
      if (kind === "silence") proxy.mend();
      else slot.signal("SIGCONT");
    }
    const [{ now }] = await this.query("select now()");
    const isBack = "select from yoke.workers where id = $1 and seen_at > $2 and listening";
    await until(async () => (await this.query(isBack, [slot.workerId, now])).length > 0, patiently).catch(async () => {
      const [row] = await this.query("select seen_at, listening from yoke_private.workers where id = $1", [
        slot.workerId,
      ]);
      await slot.replace(`not back after a ${kind}, with the row ${JSON.stringify(row)}`);
    });
    slot.isHealthy = true;
    return recovery;
  }

  /** Waits until the worker has been given up, and others have claimed every turn that it held. */
  async #takeover(workerId) {
    const startedAt = Date.now();
    let held = [];
    await until(async () => {
      const [{ holds, waiting, known }] = await this.query(
        `select (select jsonb_agg(jsonb_build_object('id', id, 'fence', fence)) from yoke_private.live_turns where worker_id = $1) as holds,
          exists (
            select from jsonb_to_recordset($2) held (id uuid, fence integer) join yoke_private.live_turns t using (id)
            where t.status = 'queued' and t.fence = held.fence + 1
          ) as waiting,
          exists (select from yoke_private.workers where id = $1) as known`,
        [workerId, JSON.stringify(held)],
      );
      held = holds ?? held;
      return !holds && !waiting && !known;
    }, patiently);
    if (held.length === 0) return {};
    // Nobody can take over while the server is down, so a crash in between starts the clock again.
    return {
      recoveryMs: Date.now() - Math.max(startedAt, this.#restartedAt),
      withRestart: this.#restartedAt > startedAt,
    };
  }

  /** Recovery lasts from the moment the server is ready until a turn has ended. */
  async #restart() {
    await this.cluster.restart({ mode: "immediate", whileDown: () => sleep(this.random.between(0, 1000)) });
    this.#restartedAt = Date.now();
    const progress = "select from yoke_private.ended_turns where finished_at > pg_postmaster_start_time() limit 1";
    await until(async () => (await this.query(progress)).length > 0, patiently);
    this.done.push({ kind: "restart", recoveryMs: Date.now() - this.#restartedAt });
  }
}
