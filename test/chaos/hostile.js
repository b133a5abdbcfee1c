import { fork } from "node:child_process";
import { once } from "node:events";

/**
 * Starts the tenant that misbehaves, in a process of its own so that it cannot slow the run's networks down. It has
 * begun when this resolves. `stop` gives how many of its requests had each status.
 */
export async function startHostile(scope, options) {
  const child = fork(new URL("hostile-process.js", import.meta.url), [JSON.stringify(options)], { detached: true });
  scope.teardown(() => child.kill("SIGKILL"));
  const ended = once(child, "exit").then(([code]) => Promise.reject(new Error(`The hostile tenant ended: ${code}`)));
  const nextMessage = () => Promise.race([once(child, "message"), ended]).then(([message]) => message);
  await nextMessage();
  return {
    stop() {
      child.send("stop", () => {});
      return nextMessage();
    },
  };
}
