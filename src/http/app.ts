import type { HttpBindings } from "@hono/node-server";
import { Hono } from "hono";
import { cors } from "hono/cors";
import { SetupError } from "../core/errors.js";
import { stringifyJson } from "../core/json.js";
import { type Authenticated, authenticate } from "./authenticate.js";
import { mountConsole } from "./console.js";
import { errorResponse, HttpError } from "./errors.js";
import { readInput } from "./input.js";
import { openApiDocument } from "./openapi.js";
import { type HttpContext, type Route, tenantPath } from "./route.js";
import { routes } from "./routes/index.js";
import type { Services } from "./services.js";
import { Hold } from "./shares/memory.js";
import { holding, requestBytes, strangers } from "./shares/request.js";

export type App = Hono<{ Bindings: HttpBindings }>;

/** About the most that the OpenAPI document or one of the console's files takes while it is being sent. */
const largestFileBytes = 2 ** 19;

/** Everything under /v1 is a declared route, and so is authenticated. What is mounted elsewhere guards itself. */
export function createApp(services: Services, corsOrigins: string[]): App {
  const app: App = new Hono();
  if (corsOrigins.length > 0) {
    app.use("/v1/*", cors({ origin: corsOrigins.map(originOf), exposeHeaders: ["*"], maxAge: 600 }));
  }
  // A word in a path goes before a parameter, as OpenAPI has it: /blobs/register is not a blob.
  const paths = [...new Set(routes.map(({ path }) => path))].sort((a, b) => a.split(":").length - b.split(":").length);
  for (const path of paths) {
    const offered = routes.filter((route) => route.path === path);
    for (const route of offered) app.on(route.method, tenantPath + path, (context) => answer(context, route, services));
    app.all(tenantPath + path, (context) => refuseMethod(context, offered));
  }

  app.on("GET", ["/openapi.json", "/console/*"], (context, next) =>
    holding(context, services.memory, strangers("files"), (hold) => {
      hold.take(largestFileBytes);
      return next();
    }),
  );
  const document = JSON.stringify(openApiDocument(routes));
  app.get("/openapi.json", (context) => context.body(document, 200, { "Content-Type": "application/json" }));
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
  const { caller, checkCredential, bodyBytes } = await letIn(context, route, services);
  return holding(context, services.memory, caller, async (hold) => {
    const tenant = services.database.tenant({
      ...caller,
      hold,
      isRead: route.method === "get",
      isCostly: route.isCostly,
    });
    const call = { caller, tenant, context, services, hold, checkCredential };
    const result = await route.handle({ ...call, ...(await readInput(call, route, bodyBytes)) });
    if (route.produces || result instanceof Response) return result as Response;
    if (!route.returns) return context.body(null, 204);
    return context.body(stringifyJson(result), route.status ?? 200, { "Content-Type": "application/json" });
  });
}

/** Until it is known whose a request is, it counts against the server as a whole. */
async function letIn(context: HttpContext, route: Route, services: Services): Promise<Authenticated> {
  const hold = new Hold(services.memory, {});
  hold.take(requestBytes);
  return authenticate(context, route, services).finally(() => hold.close());
}

function refuseMethod(context: HttpContext, offered: Route[]): never {
  const allowed = offered.map(({ method }) => method.toUpperCase()).join(", ");
  context.header("Allow", allowed);
  throw new HttpError("YK405", `${context.req.path} takes ${allowed}, not ${context.req.method}`);
}

function originOf(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && url.href === `${url.origin}/` && !url.host.includes("*")) return url.origin;
  throw new SetupError(`A CORS origin must be like https://app.example.com, with no path or wildcard, not "${text}".`);
}
