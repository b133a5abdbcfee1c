import type { StandardSchemaV1 } from "@standard-schema/spec";
import { z } from "zod";
import type { Json } from "../../core/body.js";
import type { Outcome } from "./compile.js";
import type { TimeLimit } from "./time-limit.js";

type Context = z.core.ParseContext<z.core.$ZodIssue> & { yokeLimit?: TimeLimit };

const limitedStages = new WeakSet<z.core.$ZodType>();

export function jsonSchemaOfZod(schema: z.core.$ZodType): object {
  return z.toJSONSchema(schema, {
    io: "input",
    unrepresentable: "any",
    override({ zodSchema }) {
      if (zodSchema instanceof z.core.$ZodPipe) limitStage(zodSchema._zod.def.out);
    },
  });
}

/** A pipe's second stage may start after an `await`, when the limit around the whole parse has ended. */
function limitStage(stage: z.core.$ZodType): void {
  if (limitedStages.has(stage) || stage instanceof z.core.$ZodTransform) return;
  limitedStages.add(stage);
  const run = stage._zod.run.bind(stage._zod);
  stage._zod.run = (payload, context) => {
    const { yokeLimit } = context as Context;
    return yokeLimit ? yokeLimit(() => run(payload, context)) : run(payload, context);
  };
  jsonSchemaOfZod(stage);
}

export async function parseWithZod(schema: z.core.$ZodType, input: Json, limit: TimeLimit): Promise<Outcome> {
  const context: Context = { yokeLimit: limit };
  const result = await limit(() => z.safeParseAsync(schema, input, context));
  return result.success ? { value: result.data } : { faults: limit(() => describeIssues(result.error.issues)) };
}

/** Takes the issues of any Standard Schema. */
export function describeIssues(issues: readonly StandardSchemaV1.Issue[]): string[] {
  return issues.slice(0, 20).map(({ path = [], message }) => `${z.core.toDotPath(["input", ...path])}: ${message}`);
}
