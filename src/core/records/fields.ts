import { z } from "zod";
import type { Json, JsonObject } from "../body.js";

export const id = z.guid();
export const json = z.unknown() as z.ZodType<Json>;
export const object = z.record(z.string(), z.unknown()) as z.ZodType<JsonObject>;
export const row = { id, tenantId: z.string(), createdAt: z.date() };

/** A row about one agent in one forum. */
export const agentWork = { ...row, conversationId: id, actorId: id };
