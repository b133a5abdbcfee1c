// Written by `npm run generate`. Do not edit.
export { default as allowances } from "./allowances/index.js";
export { default as compaction } from "./compaction/index.js";
export { default as deploys } from "./deploys/index.js";
export { default as drafts } from "./drafts/index.js";
export { default as fallBacks } from "./fall-backs/index.js";
export { default as files } from "./files/index.js";
export { default as hooks } from "./hooks/index.js";
export { default as mcp } from "./mcp/index.js";
export { default as outages } from "./outages/index.js";
export { default as output } from "./output/index.js";
export { default as refusals } from "./refusals/index.js";
export { default as reviews } from "./reviews/index.js";
export { default as storage } from "./storage/index.js";
export { default as subAgents } from "./sub-agents/index.js";
export { default as unfinished } from "./unfinished/index.js";
export { default as usage } from "./usage/index.js";
export { default as window } from "./window/index.js";
