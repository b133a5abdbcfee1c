import { loadavg } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../support/until.js";
import { awaitTakeover, promisedMs } from "./takeover.js";

const patiently = { timeoutMs: 120_000, intervalMs: 50 };
const outageStatuses = [503, 429, 401];

/** The faults of a run in their seeded order. `counts` has the number of each kind. */
export const planFaults = (counts, random) =>
  random.shuffle(Object.entries(counts).flatMap(([kind, count]) => Array(count).fill(kind)));

/** Does faults to the workers, the database and the provider, and times the recovery from each. */
export class Faults {
  /** Each is `{ kind, recovery_ms?, promised_ms?, with_downtime? }`. A worker that held no turn has no time. */
  done = [];
  #begun = [];
  #upSince = 0;
  /** Undefined while the database takes writes. */
  #downSince;
  #outage;
  #outages = 0;

  constructor({ slots, database, provider, query, random, evidence }) {
    Object.assign(this, { slots, database, provider, query, random, evidence });
  }

  /** Resolves when the next fault may begin, with a promise of this one's end. */
  async begin(kind) {
    const fraction = this.random.between(0, 1);
    this.#begun.push({ kind, at: Date.now() });
    const whileDown = (ms) => () => {
      this.#downSince = Date.now();
      return sleep(ms);
    };
    if (kind === "restart") return this.#stopWork(kind, this.database.crash(whileDown(fraction * 1000)));
    if (kind === "disk") return this.#stopWork(kind, this.database.fillDisk(whileDown(2000 + fraction * 10_000)));
    if (kind === "failover") return this.#failOver(fraction);
    if (kind === "outage") return this.#breakProvider(fraction);
    const slot = await until(() => this.#pickVictim(), patiently);
    slot.isHealthy = false;
    return { ended: this.#hurt(slot, kind, fraction).then((timed) => this.done.push({ kind, ...timed })) };
  }

  /** A busy worker if there is one, but none that runs a suspect apart. One is always left to take over. */
  async #pickVictim() {
    const workers = await this.query(`select id, running_turns from yoke.workers w
      where not exists (select from yoke.suspects s where s.worker_id = w.id and s.is_apart)`);
    const healthy = this.slots.filter((slot) => slot.isHealthy);
    if (healthy.length < 2) return undefined;
    const among = (rows) => healthy.filter((slot) => rows.some(({ id }) => id === slot.workerId));
    const busy = among(workers.filter(({ running_turns }) => running_turns > 0));
    const victims = busy.length > 0 ? busy : among(workers);
    return victims.length > 0 && this.random.pick(victims);
  }

  async #hurt(slot, kind, fraction) {
    const { workerId, proxy } = slot;
    let timed;
    if (kind === "kill") {
      timed = Promise.all([this.#takeover(kind, workerId), slot.kill()]).then(([takeover]) => takeover);
      await slot.kill();
      this.evidence.waits.push(...(await this.query("select kind from chaos.waits_of($1) kind", [workerId])));
      await slot.start();
    } else if (kind === "reset") {
      proxy.reset();
    } else {
      if (kind === "silence") proxy.cut();
      else if (kind === "deafness") proxy.cutAnswers();
      else if (kind === "stall") proxy.cutAllBut(await proxy.next("worker_heartbeat"));
      else slot.signal("SIGSTOP");
      // It comes back just after its turns were taken, when its stale writes are most dangerous.
      if (kind !== "pause") timed = await this.#takeover(kind, workerId);
      await sleep(fraction * (kind === "pause" ? 4000 : 200));
      proxy.mend();
      slot.signal("SIGCONT");
    }
    await slot.awaitReturn(this.query, kind);
    return timed;
  }

  async #takeover(kind, workerId) {
    const startedAt = Date.now();
    const steps = await awaitTakeover(this.query, workerId);
    if (!steps) return {};
    // Nobody can take over while the database takes no writes, so its return starts the clock again.
    const since = Math.max(startedAt, this.#upSince);
    // Claims may get through just before the harness knows of that return.
    const recovery_ms = Math.max((this.#downSince ?? Date.now()) - since, 0);
    if (recovery_ms > promisedMs[kind]) {
      console.error(`A takeover after a ${kind} took ${recovery_ms} ms from ${since}, at a load of ${loadavg()[0]}:`);
      console.error(
        `  Faults: ${this.#begun
          .slice(-8)
          .map((fault) => `${fault.kind} at ${fault.at - since} ms`)
          .join(", ")}`,
      );
      for (const { at, state, others } of steps) console.error(`  ${at - since} ms: ${state}; ${others.join(", ")}`);
    }
    return {
      recovery_ms,
      promised_ms: promisedMs[kind],
      with_downtime: (this.#downSince ?? this.#upSince) > startedAt,
    };
  }

  /** Recovery lasts from the end of the fault until a turn has ended. */
  async #stopWork(kind, fault) {
    await fault;
    [this.#upSince, this.#downSince] = [Date.now(), undefined];
    this.done.push({ kind, recovery_ms: await this.#untilTurnEnds() });
    return {};
  }

  async #untilTurnEnds() {
    const since = new Date();
    const ended = "select from yoke_private.ended_turns where finished_at > $1 and tenant_id <> 'hostile' limit 1";
    await until(async () => (await this.query(ended, [since])).length > 0, patiently);
    return Date.now() - since;
  }

  /** A worker dies as well, in the time that the replica will never hear of. */
  async #failOver(fraction) {
    let kill;
    const whileBehind = async () => {
      kill = await this.begin("kill");
      await sleep(500 + fraction * 2000);
    };
    await this.#stopWork("failover", this.database.failOver(whileBehind));
    return kill;
  }

  async #breakProvider(fraction) {
    await this.#outage;
    this.provider.refuseWith(outageStatuses[this.#outages++ % outageStatuses.length]);
    this.#outage = sleep(2000 + fraction * 6000).then(async () => {
      this.provider.mend();
      this.done.push({ kind: "outage", recovery_ms: await this.#untilTurnEnds() });
    });
    return { ended: this.#outage };
  }
}
