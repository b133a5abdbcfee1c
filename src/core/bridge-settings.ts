import { z } from "zod";
import type { Bridge } from "./bridge.js";
import { amount } from "./settings.js";

export const policySchema = z
  .strictObject({
    concurrency: amount,
    timeoutMs: amount,
    firstDelayMs: amount,
    maxDelayMs: amount,
    giveUpAfterMs: z.int().nonnegative(),
    settleMs: amount,
  })
  .partial();

export const filtersSchema = z
  .strictObject({
    types: z.array(z.string()),
    tenantId: z.string(),
    conversationId: z.guid(),
    includeMonologues: z.boolean(),
  })
  .partial();

const method = z.custom((value) => typeof value === "function", "must be a function");
const bridgeShape = z.object({
  send: method,
  render: method,
  subscription: z.union([z.literal("replies"), filtersSchema], 'must be "replies" or an object of filters'),
  policy: policySchema.optional(),
});

/** Each bridge is checked but not copied, since it may be an instance of a class. */
export const bridgesSchema = z.record(
  z.string().regex(/^[\w-]{1,64}$/, "a bridge's name must be 1 to 64 letters, digits, _ or -"),
  z.custom<Bridge>().superRefine((bridge, context) => {
    for (const { path, message } of bridgeShape.safeParse(bridge).error?.issues ?? []) {
      context.addIssue({ code: "custom", path, message });
    }
  }),
);
