// A worker whose tools attach a file and then, if STALL is set, never return.
import { strictModel } from "../support/strict-model.js";
import { anyInput, callNamed } from "./scene.js";

async function execute(_, { attach }) {
  await attach({ body: "a,b", mimeType: "text/csv" }, { to: "forum" });
  if (process.env.STALL) await new Promise(() => {});
  return "made";
}

export default {
  agents: { agent: { model: strictModel(callNamed), tools: ["repeatable", "once"] } },
  tools: { repeatable: { ...anyInput, execute, idempotent: true }, once: { ...anyInput, execute } },
};
