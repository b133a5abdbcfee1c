import { parentPort } from "node:worker_threads";
import { convert } from "../formats/index.js";

parentPort?.on("message", async ({ buffer }: Uint8Array) =>
  parentPort?.postMessage(await convert(Buffer.from(buffer))),
);
