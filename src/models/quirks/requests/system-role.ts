import { eachTenant, whenRefused } from "./remedy.js";

/** Gemma's and early Mistral templates have no system role, so the instructions open the first input. */
export const noSystemRole = whenRefused({
  clue: /system (role|message|prompt)|developer instruction|got system|roles must alternate|only user and assistant/i,
  caseOf: eachTenant,
  mend(options) {
    const [system, first, ...rest] = options.prompt;
    if (system?.role !== "system" || first?.role !== "user") return undefined;
    const content = [{ type: "text" as const, text: system.content }, ...first.content];
    return { ...options, prompt: [{ ...first, content }, ...rest] };
  },
});
