// npm run chaos [-- options]: real workers on a real cluster under seeded faults, and then an audit of the database.
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { Command, Option } from "commander";
import { runChaos, sizes } from "./chaos.js";
import { enterMountNamespace } from "./disk.js";
import { report } from "./report.js";

const { seed, size, fencing, keep } = new Command("npm run chaos --")
  .option("--seed <seed>", "decides the posts and the faults", String(randomInt(1e6)))
  .addOption(new Option("--size <size>", "how much to do").choices(Object.keys(sizes)).default("full"))
  .option("--no-fencing", "break fencing in the run's own database, to see the audit fail")
  .option("--keep", "keep the database up afterwards, until Ctrl-C")
  .parse()
  .opts();

if (sizes[size].faults.disk) await enterMountNamespace();

function onProgress({ turns, faults, of }) {
  if (faults % 10 === 0) console.error(`${faults} of ${of} faults, ${turns} turns`);
}

const teardowns = [];
const interrupted = Promise.race(["SIGINT", "SIGTERM"].map((signal) => once(process, signal)));
process.exitCode = 1;
try {
  console.error(`A ${size} run with seed ${seed}${fencing ? "" : ", without fencing"}`);
  const scope = { teardown: (action) => teardowns.unshift(action) };
  const result = await Promise.race([runChaos(scope, { seed, size: sizes[size], fencing, onProgress }), interrupted]);
  if (result.findings) {
    console.log(report(result));
    if (result.findings.every(({ count }) => count === 0)) process.exitCode = 0;
    if (keep) {
      console.error(`psql ${result.pool.options.connectionString}`);
      await interrupted;
    }
  }
} catch (error) {
  console.error(error);
}
for (const action of teardowns) await action();
process.exit();
