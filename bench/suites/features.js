// Each feature through each interface, on a small input and a large one. Every result is checked.
import { readdirSync } from "node:fs";
import { printTable } from "../lib/measure.js";
import { startScene } from "../lib/scene.js";

const folder = new URL("../features/", import.meta.url);
const areas = readdirSync(folder).map((file) => file.replace(/\.js$/, ""));

/** Runs one file of bench/features in a database of its own, and gives its rows. */
async function runArea(area, databaseUrl) {
  const rows = [];
  const teardowns = [];
  const teardown = (action) => teardowns.unshift(action);

  /** `time(size)` gives milliseconds. It runs at the small size twice, because the first run warms up. */
  async function compare(operation, unit, sizes, time) {
    await time(sizes[0]);
    const [small, large] = [await time(sizes[0]), await time(sizes[1])];
    const input = `${sizes.map((size) => size.toLocaleString("en-US")).join(" → ")} ${unit}`;
    rows.push({ operation: `${area}: ${operation}`, input, small, large, ratio: large / small });
  }

  try {
    const { run } = await import(new URL(`${area}.js`, folder));
    await run({ compare, teardown, start: (options) => startScene(databaseUrl, teardown, options) });
  } finally {
    for (const action of teardowns) await action();
  }
  return rows;
}

export async function run({ withDatabase, options }) {
  const chosen = options.only?.split(",") ?? areas;
  const unknown = chosen.find((area) => !areas.includes(area));
  if (unknown !== undefined) {
    console.error(`There is no area "${unknown}". Choose from: ${areas.join(", ")}.`);
    process.exitCode = 2;
    return;
  }
  const rows = [];
  for (const area of chosen) {
    if (process.stderr.isTTY) process.stderr.write(`${area}… `);
    rows.push(...(await withDatabase((databaseUrl) => runArea(area, databaseUrl))));
  }
  printTable("Features: ms, unless the operation names another unit", rows);
}
