import { fileURLToPath } from "node:url";
import { migrate } from "../../dist/index.js";
import { spawnYoke } from "../support/cli.js";
import { until } from "../support/until.js";
import { createWorld, latch } from "../support/world.js";
import { scriptedConfig } from "./script.js";

const configFile = fileURLToPath(new URL("yoke.config.js", import.meta.url));

/** A world with one forum, whose workers run script.js with default settings. An `owner` role installs Yoke. */
export async function createScene(t, { owner, server } = {}) {
  const world = await createWorld(t, { server, migrated: !owner });
  if (owner) {
    await world.db.query(`grant create on database ${world.db.name} to ${owner.name}`);
    await migrate({ databaseUrl: owner.urlFor(world.db) });
  }
  const forum = await world.forum();

  /** Starts `yoke worker`. It waits at the places in `hold` until it is released. */
  function spawn(name, { hold = [], url = world.db.url, env } = {}) {
    const worker = spawnYoke(t, ["worker", "--config", configFile], {
      env: { DATABASE_URL: url, NAME: name, HOLD: hold.join(), ...env },
    });
    return Object.assign(worker, {
      started: async () => JSON.parse((await worker.waitFor(/^.*worker has started.*$/m))[0]),
      /** Resolves with a tool's idempotency key. */
      reached: async (place) => (await worker.waitFor(new RegExp(`reached ${place} (.*)\n`)))[1],
      release: () => worker.child.kill("SIGUSR2"),
    });
  }

  /** The same in this process, which is cheaper for a worker that nothing happens to. */
  async function embed(name, { hold = [], ...options } = {}) {
    const released = latch();
    const visits = [];
    const config = scriptedConfig(name, async (place, key) => {
      visits.push({ place, key });
      if (hold.includes(place)) await released;
    });
    return { ...(await world.worker(config, options)), visits, release: released.resolve };
  }

  /** Waits until the forum has `count` messages and nothing is left to do, and gives their texts. */
  async function transcript(count, of = forum) {
    await until(async () => (await of.messages()).length >= count, { intervalMs: 100 });
    await world.settled();
    return of.texts();
  }

  /** Resolves once the database has seen the worker beat for this much longer. */
  async function beatsFor(workerId, interval) {
    const { end } = await world.db.one("select now() + $1 as end", [interval]);
    const sql = "select from yoke.workers where id = $1 and seen_at > $2";
    await until(() => world.db.one(sql, [workerId, end]), { intervalMs: 200 });
  }

  const listening = (workerId) => world.db.one("select from yoke.workers where id = $1 and listening", [workerId]);
  return { ...world, newForum: world.forum, forum, spawn, embed, transcript, beatsFor, listening };
}
