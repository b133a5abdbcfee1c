import { z } from "zod";
import { toolSchema } from "../../agents/config.js";
import type { TurnContext } from "../../core/model.js";
import { amount } from "../../core/settings.js";

export type HeaderValues = Record<string, string>;

/** Null keeps the server from this caller. */
type HeadersRule = (context: TurnContext) => HeaderValues | null | PromiseLike<HeaderValues | null>;

export const headerValues = z.record(
  z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, "is not a valid name for a header"),
  z.string().regex(/^[\t -~\x80-\xff]*$/, "must be one line of Latin-1 text"),
);

const headers = z.custom<HeaderValues | HeadersRule>().superRefine((value, context) => {
  if (typeof value === "function") return;
  for (const issue of headerValues.safeParse(value).error?.issues ?? []) context.addIssue({ ...issue });
});

const url = z
  .url({ protocol: /^https?$/, error: "must be an http or https URL" })
  .refine((text) => !/^\w+:\/\/[^/?#]*@/.test(text), "must not hold a user or a password: put them in headers");

/** All that the file can say of a tool of its own, but for what the server supplies. */
const toolSettings = toolSchema.omit({ input: true, execute: true, provider: true }).partial();

const server = toolSettings
  .omit({ description: true })
  .extend({
    url: url.optional(),
    headers: headers.optional(),
    command: z.string().min(1).optional(),
    args: z.array(z.string()).readonly().optional(),
    env: z.record(z.string(), z.string()).optional(),
    cwd: z.string().min(1).optional(),
    tools: z.record(z.string(), toolSettings).optional(),
    refreshMs: amount.optional(),
    listWaitMs: amount.optional(),
  })
  .refine(({ url, command }) => !url !== !command, "must have either url or command")
  .refine(({ url, headers }) => url || !headers, "headers go with url, not with command")
  .refine(({ command, args, env, cwd }) => command || !(args || env || cwd), "args, env and cwd go with command");

export type ServerSettings = z.output<typeof server>;
export type ToolSettings = z.output<typeof toolSettings>;

/** Two underscores part a server's name from a tool's, so no two servers can make the same name. */
const serverName = z
  .string()
  .regex(
    /^(?=.{1,24}$)[a-z][a-z\d]*([_-][a-z\d]+)*$/i,
    "a server's name must be a letter and then letters, digits or a single _ or - between them, up to 24 in all",
  );

export const file = { mcp: z.record(serverName, server).default({}) };

/** The server's settings for all its tools, under those for this one. */
export function toolSettingsOf(settings: ServerSettings, tool: string | undefined): ToolSettings {
  const own = tool === undefined ? undefined : settings.tools?.[tool];
  const given = [...Object.entries(settings), ...Object.entries(own ?? {})];
  const merged: ToolSettings = Object.fromEntries(
    given.filter(([key, value]) => key in toolSettings.shape && value !== undefined),
  );
  // As for any tool. A whole server's approver only says who decides the calls that need it.
  return own?.approver === "requester" && !merged.approval ? { ...merged, approval: true } : merged;
}
