// As much load as Yoke takes, on ever new forums: for ten periods, then beside a long-open transaction, then after it.
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { inParallel, printTable } from "../lib/measure.js";
import { prose, startStack } from "../lib/stack.js";

const turnsPerForum = 10;

export const run = ({ withDatabase, options }) =>
  withDatabase(async (databaseUrl) => {
    const seconds = Number(options.seconds ?? 60);
    const stack = await startStack(databaseUrl);
    let turns = 0;
    let isOver = false;
    const load = inParallel(200, async () => {
      while (!isOver) {
        const forum = await stack.openForum();
        for (let count = 0; count < turnsPerForum && !isOver; count++, turns++) await stack.turn(forum, prose());
      }
    });

    const rows = [];
    async function period(note) {
      const before = turns;
      await sleep(seconds * 1000);
      const rssMb = process.memoryUsage.rss() / 2 ** 20;
      rows.push({ period: `${rows.length + 1}${note}`, "turns/s": (turns - before) / seconds, "RSS MB": rssMb });
    }
    for (let count = 0; count < 10; count++) await period("");

    const forgotten = new pg.Client(databaseUrl);
    await forgotten.connect();
    await forgotten.query("begin; select pg_current_xact_id()");
    await period(", transaction open");
    await forgotten.end();
    await period(", closed again");

    isOver = true;
    await load;
    await stack.stop();
    printTable(`Soak: periods of ${seconds} s`, rows);
  });
