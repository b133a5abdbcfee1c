export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export async function elapsedMs(action) {
  const startedAt = performance.now();
  await action();
  return performance.now() - startedAt;
}

/** The median time of `action(index)`, called one at a time after a warm-up of a fifth as many calls. */
export async function medianMs(action, count = 200) {
  const warmUp = Math.ceil(count / 5);
  const times = [];
  for (let index = 0; index < warmUp + count; index++) times.push(await elapsedMs(() => action(index)));
  return median(times.slice(warmUp));
}

export const inParallel = (count, action) => Promise.all(Array.from({ length: count }, (_, index) => action(index)));

/** Calls `action(index)` `count` times, from `lanes` callers at once. */
export async function repeat(count, lanes, action) {
  let next = 0;
  await inParallel(lanes, async () => {
    while (next < count) await action(next++);
  });
}

function cell(value) {
  if (typeof value !== "number") return value ?? "";
  return value.toLocaleString("en-US", { maximumFractionDigits: value < 10 ? 2 : value < 100 ? 1 : 0 });
}

/** Prints rows of like objects as a Markdown table. */
export function printTable(title, rows) {
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const lines = [columns, ...rows.map((row) => columns.map((column) => cell(row[column])))];
  const widths = columns.map((_, index) => Math.max(...lines.map((line) => line[index].length)));
  lines.splice(
    1,
    0,
    widths.map((width) => "-".repeat(width)),
  );
  const pad = (text, index) => (index === 0 ? text.padEnd(widths[index]) : text.padStart(widths[index]));
  console.log(`\n${title}\n\n${lines.map((line) => `| ${line.map(pad).join(" | ")} |`).join("\n")}`);
}
