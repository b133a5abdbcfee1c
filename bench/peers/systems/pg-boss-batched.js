import { startBoss } from "../lib/boss.js";

export const start = (options) => startBoss(options, { batched: true });
