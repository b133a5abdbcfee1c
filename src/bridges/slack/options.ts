import { z } from "zod";
import { policySchema } from "../../core/bridge-settings.js";

const token = (prefix: string) => {
  const hint = `must be a token that starts with ${prefix}`;
  return z
    .string(hint)
    .trim()
    .regex(new RegExp(`^${prefix}[!-~]+$`), hint);
};

const workspaceSchema = z.strictObject({
  tenantId: z.string().min(1),
  /** The name of the agent that answers there. */
  agent: z.string().min(1),
  botToken: token("xoxb-"),
});

export const optionsSchema = z
  .strictObject({
    /** By team id. Events from any other workspace are ignored. */
    workspaces: z.record(z.string().regex(/^[TE][A-Z0-9]+$/, "must be a team id, like T0123456789"), workspaceSchema),
    /** Turns the Events API on. */
    signingSecret: z.string().trim().min(1).optional(),
    /** Turns Socket Mode on. */
    appToken: token("xapp-").optional(),
    apiUrl: z.url({ protocol: /^https?$/ }).default("https://slack.com/api/"),
    policy: policySchema.optional(),
  })
  .refine((options) => options.signingSecret ?? options.appToken, {
    error: "give a signingSecret for the Events API, or an appToken for Socket Mode",
  });

export type SlackOptions = z.input<typeof optionsSchema>;
export type SlackSettings = z.output<typeof optionsSchema>;
export type WorkspaceSettings = z.output<typeof workspaceSchema>;
