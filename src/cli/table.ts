import { oneLine } from "./terminal-text.js";

const cell = (value: unknown) => (value instanceof Date ? value.toISOString() : oneLine(String(value ?? ""), 120));
const heading = (key: string) => key.replace(/[A-Z]/g, " $&").toUpperCase();

export function table(title: string, records: object[], whenEmpty: string): string {
  if (!records[0]) return `${title}: ${whenEmpty}`;
  const headings = Object.keys(records[0]).map(heading);
  const rows = [headings, ...records.map((record) => Object.values(record).map(cell))];
  const widths = headings.map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  const lines = rows.map((row) => row.map((text, column) => text.padEnd(widths[column] ?? 0)).join("  "));
  return [`${title}:`, ...lines.map((line) => `  ${line.trimEnd()}`)].join("\n");
}
