import { startYoke } from "../lib/yoke.js";

export const start = (options) => startYoke(options, "postThroughClient");
