import type { HttpBindings } from "@hono/node-server";
import { Hono } from "hono";
import { cors } from "hono/cors";
import { SetupError } from "../core/errors.js";
import { stringifyJson } from "../core/json.js";
import { authenticate } from "./authenticate.js";
import { mountConsole } from "./console.js";
import { errorResponse, HttpError } from "./errors.js";
import { readInput } from "./input.js";
import { openApiDocument } from "./openapi.js";
import { type HttpContext, type Route, tenantPath } from "./route.js";
import { routes } from "./routes/index.js";
import type { Services } from "./services.js";

export type App = Hono<{ Bindings: HttpBindings }>;

/** Everything under /v1 is a declared route, and so is authenticated. What is mounted elsewhere guards itself. */
export function createApp(services: Services, corsOrigins: string[]): App {
  const app: App = new Hono();
  if (corsOrigins.length > 0) {
    app.use("/v1/*", cors({ origin: corsOrigins.map(originOf), exposeHeaders: ["*"], maxAge: 600 }));
  }
  for (const route of routes)
    app.on(route.method, tenantPath + route.path, (context) => answer(context, route, services));

  const document = openApiDocument(routes);
  app.get("/openapi.json", (context) => context.json(document));
  // It asks nothing of the database: anyone may call it, and an outage is no reason to replace a server.
  app.get("/healthz", (context) => context.text("ok\n"));
  mountConsole(app);

  app.onError((error, context) => errorResponse(context, error, services.log));
  app.notFound(({ req }) => {
    throw new HttpError("YK404", `there is no route ${req.method} ${req.path}: see /openapi.json`);
  });
  return app;
}

async function answer(context: HttpContext, route: Route, services: Services): Promise<Response> {
  context.header("Cache-Control", "no-store");
  context.header("X-Content-Type-Options", "nosniff");
  const { caller, checkCredential } = await authenticate(context, route, services.findCaller);
  const tenant = services.yoke.tenant(caller.tenantId, { asActorId: caller.actorId ?? undefined });
  const input = await readInput(context, route);
  const result = await route.handle({ ...input, caller, tenant, context, services, checkCredential });
  if (route.produces || result instanceof Response) return result as Response;
  if (!route.returns) return context.body(null, 204);
  return context.body(stringifyJson(result), route.status ?? 200, { "Content-Type": "application/json" });
}

function originOf(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && url.href === `${url.origin}/` && !url.host.includes("*")) return url.origin;
  throw new SetupError(`A CORS origin must be like https://app.example.com, with no path or wildcard, not "${text}".`);
}
