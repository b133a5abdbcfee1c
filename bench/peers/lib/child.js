import { once } from "node:events";
import pg from "pg";
import { workloads } from "./workloads.js";

process.on("disconnect", () => process.exit(1));
const [{ adapter, databaseUrl, workload, seconds }] = await once(process, "message");
const { conversations, modelMs, run } = workloads[workload];

// Compacted first, so that deleted queue rows do not count as stored data.
async function storedBytes() {
  const client = new pg.Client(databaseUrl);
  await client.connect();
  const { rows } = await client.query("select relid::regclass::text as name from pg_stat_user_tables");
  if (rows.length) await client.query(`vacuum full ${rows.map((row) => row.name).join()}`);
  const size = await client.query("select sum(pg_total_relation_size(relid)) as bytes from pg_stat_user_tables");
  await client.end();
  return Number(size.rows[0].bytes);
}

// Varied words, so that Postgres cannot compress a transcript to nothing.
const word = () => Math.random().toString(36).slice(2, 8);
const words = Array.from({ length: 1000 }, word);
function userText(number) {
  let text = `${number}`;
  while (text.length < 199) text += ` ${words[Math.floor(Math.random() * words.length)]}`;
  return `${text.slice(0, 199)}.`;
}

const { start } = await import(adapter);
const system = await start({ databaseUrl, conversations, modelMs });
const bytesBefore = await storedBytes();

const turnsIn = new Array(conversations).fill(0);
async function turn(conversation) {
  const text = userText(++turnsIn[conversation]);
  const begin = performance.now();
  const reply = await system.turn(conversation, text);
  const end = performance.now();
  if (reply !== `re: ${text}`) throw new Error(`wrong reply in conversation ${conversation}: ${reply}`);
  return { begin, end };
}

const result = await run(turn, seconds);
const peakRssMb = process.resourceUsage().maxRSS / 1024;
await system.stop();
const turns = turnsIn.reduce((a, b) => a + b);
const bytesPerTurn = ((await storedBytes()) - bytesBefore) / turns;
process.send({ ...result, turns, bytesPerTurn, peakRssMb }, () => process.exit());
