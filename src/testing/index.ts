export { type ScriptedModel, type ScriptStep, scriptedModel } from "./scripted-model.js";
export { waitForTurns } from "./wait-for-turns.js";
