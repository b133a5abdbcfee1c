// The script as a worker process runs it. It prints each place that it reaches, and waits at those in HOLD for SIGUSR2.
import { once } from "node:events";
import { scriptedConfig } from "./script.js";

const { NAME, HOLD = "" } = process.env;
const released = once(process, "SIGUSR2");

export default scriptedConfig(NAME, async (place, key = "") => {
  console.log(`reached ${place} ${key}`);
  if (HOLD.split(",").includes(place)) await released;
});
