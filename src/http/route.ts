import type { HttpBindings } from "@hono/node-server";
import type { Context } from "hono";
import type { ParamKeys } from "hono/types";
import type { z } from "zod";
import type { TenantClient } from "../client/tenant.js";
import type { Caller, RateName } from "../db/credentials.js";
import type { Services } from "./services.js";
import type { Hold } from "./shares/memory.js";

export const tenantPath = "/v1/tenants/:tenant_id";

export type HttpContext = Context<{ Bindings: HttpBindings }>;

/** A request whose caller has been let in and whose input has been checked. */
export interface Call<Path extends string = string, Query = unknown, Body = unknown> {
  caller: Caller;
  /** For a token, it can do only what a member can. */
  tenant: TenantClient;
  params: Record<ParamKeys<Path>, string>;
  query: Query;
  body: Body;
  context: HttpContext;
  services: Services;
  /** The memory that is counted against the caller, until the response has been sent. */
  hold: Hold;
  /** Throws once the credential has expired or been revoked. For a response that stays open. */
  checkCredential(): Promise<unknown>;
}

export interface Route<Path extends string = string, Query = unknown, Body = unknown, Result = unknown> {
  /** The operationId. */
  name: string;
  summary: string;
  method: "get" | "post" | "put" | "delete";
  /** Below the tenant's path. A parameter whose name ends in `_id` must be a uuid. */
  path: Path;
  /** The functions of schema `yoke` that it offers. */
  sql?: string[];
  /** Default: a key only. `member` lets tokens in too, so its handler must call member-level functions alone. */
  access?: "key" | "member";
  /** Also takes a token, never a key, as `?access_token=`: EventSource and `<img>` cannot send a header. */
  tokenInQuery?: boolean;
  /** The rate that a token's request counts against. One for an event stream also counts among its open streams. */
  limit?: RateName;
  /** Its statements may keep a core busy. Few such run at once, each in a transaction that has a time limit. */
  isCostly?: boolean;
  query?: z.ZodType<Query> & z.ZodObject;
  /** A JSON body. */
  body?: z.ZodType<Body>;
  /** The media type of a body that the handler reads, and bounds, itself. */
  consumes?: string;
  /** A JSON result. With neither this nor `produces`, the answer is 204. */
  returns?: z.ZodType<Result>;
  /** The media type of a Response that the handler makes itself. */
  produces?: string;
  status?: 200 | 201;
  handle(call: Call<Path, Query, Body>): Promise<NoInfer<Result> | Response>;
}

export function route<const Path extends string, Query, Body, Result>(
  declared: Route<Path, Query, Body, Result>,
): Route {
  return declared as Route;
}
