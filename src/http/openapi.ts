import { createRequire } from "node:module";
import { z } from "zod";
import * as records from "../core/records.js";
import { errorSchema } from "./errors.js";
import { paramSchema } from "./input.js";
import { type Route, tenantPath } from "./route.js";

const { version, description } = createRequire(import.meta.url)("../../package.json");

/** `toolCallSchema` is the component `ToolCall`. */
const components = new Map<unknown, string>(
  Object.entries({ ...records, errorSchema }).map(([name, schema]) => [
    schema,
    name.replace(/^(.)(.*)Schema$/, (_, first: string, rest: string) => first.toUpperCase() + rest),
  ]),
);

const reference = (schema: unknown) => ({ $ref: `#/components/schemas/${components.get(schema)}` });

function jsonSchema(schema: z.ZodType, io: "input" | "output", defines?: unknown): object {
  const { $schema: _, ...converted } = z.toJSONSchema(schema, {
    io,
    unrepresentable: "any",
    override({ zodSchema, jsonSchema: node }) {
      if (zodSchema instanceof z.ZodDate) Object.assign(node, { type: "string", format: "date-time" });
      if (node.format === "uuid") node.pattern = undefined;
      if (zodSchema === defines || !components.has(zodSchema)) return;
      for (const keyword of Object.keys(node)) delete node[keyword];
      Object.assign(node, reference(zodSchema));
    },
  });
  return converted;
}

function content(schema: z.ZodType | undefined, io: "input" | "output", mediaType?: string): object | undefined {
  if (schema) return { "application/json": { schema: jsonSchema(schema, io) } };
  return mediaType ? { [mediaType]: {} } : undefined;
}

function parameters({ path, query }: Route): object[] {
  const inPath = [...(tenantPath + path).matchAll(/:(\w+)/g)].map(([, name = ""]) => {
    return { name, in: "path", required: true, schema: jsonSchema(paramSchema(name), "input") };
  });
  const inQuery = Object.entries<z.ZodType>(query?.shape ?? {}).map(([name, schema]) => {
    return { name, in: "query", required: !schema.safeParse(undefined).success, schema: jsonSchema(schema, "output") };
  });
  return [...inPath, ...inQuery];
}

function operation(route: Route): object {
  const accepted = content(route.body, "input", route.consumes);
  // No body is read as an empty object, or as an empty file.
  const isBodyRequired = route.body !== undefined && !route.body.safeParse({}).success;
  const returned = content(route.returns, "output", route.produces);
  const schemes = ["key", route.access === "member" && "token", route.tokenInQuery && "tokenInQuery"];
  return {
    operationId: route.name,
    summary: route.summary,
    tags: [route.path.split("/")[1] ?? "tenant"],
    "x-sql-functions": route.sql,
    security: schemes.flatMap((scheme) => (scheme ? [{ [scheme]: [] }] : [])),
    parameters: parameters(route),
    requestBody: accepted && { required: isBodyRequired, content: accepted },
    responses: {
      [returned ? (route.status ?? 200) : 204]: { description: "Done.", content: returned },
      default: { description: "Refused or failed.", content: content(errorSchema, "output") },
    },
  };
}

export function openApiDocument(routes: Route[]): object {
  const paths: Record<string, object> = {};
  for (const route of routes) {
    const path = (tenantPath + route.path).replace(/:(\w+)/g, "{$1}");
    paths[path] = { ...paths[path], [route.method]: operation(route) };
  }
  const schemas = [...components].flatMap(([schema, name]) =>
    schema instanceof z.ZodType ? [[name, jsonSchema(schema, "output", schema)]] : [],
  );
  return {
    openapi: "3.1.0",
    info: { title: "Yoke", version, description },
    paths,
    components: {
      schemas: Object.fromEntries(schemas),
      securitySchemes: {
        key: { type: "http", scheme: "bearer", description: "A tenant's key, from `yoke key create`." },
        token: { type: "http", scheme: "bearer", description: "One actor's token, minted with a key." },
        tokenInQuery: { type: "apiKey", in: "query", name: "access_token", description: "One actor's token." },
      },
    },
  };
}
