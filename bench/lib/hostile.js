import { fork } from "node:child_process";
import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";

/**
 * The tenant "hostile", ready for the misbehaviours of these names. A real caller has a machine of its own, so its
 * client is a process that yields the CPU to Yoke, and cannot hold up the event loop that times the other tenant.
 */
export async function startHostile(databaseUrl, names) {
  // On Linux, a priority that is set after the start holds for one thread only.
  const nicely = { execPath: "nice", execArgv: ["-n", "15", process.execPath] };
  const child = fork(new URL("hostile-process.js", import.meta.url), [databaseUrl], { ...nicely, detached: true });
  // Where Linux shares the CPU by session, only the session's priority counts against the services.
  const session = `/proc/${child.pid}/autogroup`;
  if (existsSync(session)) writeFileSync(session, "15");
  const ended = new AbortController();
  child.on("exit", (code) => ended.abort(new Error(`The misbehaving tenant's client ended with ${code}`)));
  async function ask(order, details) {
    child.send({ order, ...details });
    const [answer] = await once(child, "message", { signal: ended.signal });
    return answer;
  }
  await ask("prepare", { names });
  return {
    start: (names, url) => ask("start", { names, url }),
    /** Gives how many answers had each status, as pairs. */
    stop: () => ask("stop"),
    close: () => child.kill(),
  };
}
