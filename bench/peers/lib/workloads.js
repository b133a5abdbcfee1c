import { setTimeout as sleep } from "node:timers/promises";

const WARM_UP_MS = 2000;

function percentiles(turns) {
  const ms = turns.map(({ begin, end }) => end - begin).sort((a, b) => a - b);
  const at = (p) => ms[Math.ceil(p * ms.length) - 1];
  return { p50Ms: at(0.5), p99Ms: at(0.99) };
}

// Each lane owns its conversations, so two turns never meet in one. The window opens once every
// lane has finished a turn, and the load stays on until every lane has passed the window's end.
function closedLoop({ lanes, conversations, modelMs }) {
  async function run(turn, seconds) {
    const warmAt = performance.now() + WARM_UP_MS;
    const turns = [];
    const warm = new Set();
    const past = new Set();
    let from = Infinity;
    let to = Infinity;
    async function lane(_, i) {
      await sleep((i / lanes) * modelMs);
      for (let n = 0; past.size < lanes; n++) {
        const timing = await turn((i + n * lanes) % conversations);
        if (timing.end > from && timing.begin < to) turns.push(timing);
        if (timing.end >= to) past.add(i);
        if (warm.add(i).size === lanes && from === Infinity) {
          from = Math.max(warmAt, timing.end);
          to = from + seconds * 1000;
        }
      }
    }
    await Promise.all(Array.from({ length: lanes }, lane));
    // A turn counts by its share inside the window; whole counts swing when turns end in waves.
    const share = ({ begin, end }) => (Math.min(end, to) - Math.max(begin, from)) / (end - begin);
    return { turnsPerSecond: turns.reduce((sum, t) => sum + share(t), 0) / seconds, ...percentiles(turns) };
  }
  return { conversations, modelMs, run };
}

// The first 250 turns are the warm-up.
async function long(turn) {
  const turns = [];
  while (turns.length < 300) turns.push(await turn(0));
  return percentiles(turns.slice(-50));
}

export const workloads = {
  latency: closedLoop({ lanes: 1, conversations: 200, modelMs: 0 }),
  throughput: closedLoop({ lanes: 200, conversations: 2000, modelMs: 0 }),
  inflight: closedLoop({ lanes: 1000, conversations: 1000, modelMs: 1000 }),
  long: { conversations: 1, modelMs: 0, run: long },
};
