// The converter's process. A thread does the work, so that this one is always free to watch the memory and the parent.
import { Worker } from "node:worker_threads";
import { type Conversion, crashed, megabytes } from "../conversion.js";

export interface Report {
  conversion: Conversion;
  /** The process must not be given another file. */
  isSpent: boolean;
}

const memoryBytes = Number(process.argv[2]);
const watchMs = 10;
const outOfMemory: Conversion = { note: `it takes more than ${megabytes(memoryBytes)} of memory`, doubt: "machine" };

// `exit` would wait for native code that is still at work.
const die = () => process.kill(process.pid, "SIGKILL");
const giveUp = (conversion: Conversion) => process.send?.({ conversion, isSpent: true } satisfies Report, die);

const thread = new Worker(new URL("./thread.js", import.meta.url), {
  // The count of memory is the cap. This limit makes V8 collect its garbage well before that.
  resourceLimits: { maxOldGenerationSizeMb: Math.ceil(memoryBytes / 2 ** 20) },
});
const input = process.stdin[Symbol.asyncIterator]();
let watch: NodeJS.Timeout | undefined;

thread.on("message", (conversion: Conversion) => {
  clearInterval(watch);
  // Memory that one file left behind must not count against the next.
  process.send?.({ conversion, isSpent: process.memoryUsage.rss() > memoryBytes / 3 } satisfies Report);
});
thread.on("error", ({ code }: NodeJS.ErrnoException) =>
  giveUp(code === "ERR_WORKER_OUT_OF_MEMORY" ? outOfMemory : crashed),
);

process.on("disconnect", die);
process.on("message", async (sizeBytes: number) => {
  watch = setInterval(() => process.memoryUsage.rss() > memoryBytes && giveUp(outOfMemory), watchMs);
  const bytes = await readInput(sizeBytes);
  thread.postMessage(bytes, [bytes.buffer]);
});

async function readInput(sizeBytes: number): Promise<Uint8Array<ArrayBuffer>> {
  const bytes = new Uint8Array(sizeBytes);
  for (let filled = 0; filled < sizeBytes; ) {
    const { value } = await input.next();
    bytes.set(value, filled);
    filled += value.length;
  }
  return bytes;
}
