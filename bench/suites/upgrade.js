// Upgrades a database of 0.1.0 while an app posts. The time includes two runs of `yoke migrate` that are killed.
import { checkLiveUpgrade } from "../../test/releases/live-upgrade.js";
import { printTable } from "../lib/measure.js";

export async function run({ withDatabase, options }) {
  const teardowns = [];
  const scope = { teardown: (action) => teardowns.unshift(action) };
  const messages = Number(options.messages ?? 1_000_000);
  try {
    const result = await withDatabase((databaseUrl) =>
      withDatabase((freshUrl) => checkLiveUpgrade(scope, { databaseUrl, freshUrl, messages })),
    );
    printTable("Upgrade from 0.1.0", [
      {
        messages: result.messages,
        "upgrade s": result.upgradeMs / 1000,
        kills: result.kills,
        "posts meanwhile": result.posts,
        "longest post ms": result.longestMs,
      },
    ]);
  } finally {
    for (const action of teardowns) await action();
  }
}
