import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { serve } from "@hono/node-server";
import { createMcpHandler, Server, WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/server";

export const says = (text) => ({ content: [{ type: "text", text }] });
export const readOnly = (run, rest) => ({ annotations: { readOnlyHint: true }, run, ...rest });

/** Stands for a number that JavaScript cannot hold, which `withDigits` writes into a message's text. */
export const digits = (number) => `<${number}>`;
export const withDigits = (text) => text.replace(/"<([\d.e]+)>"/g, "$1");

/** `tools()` gives entries of the list by name, each with `run(input, context)`, which returns a result. */
export function serverWith(tools, { pageSize = 10_000, state = {} } = {}) {
  const server = new Server({ name: "test", version: "1" }, { capabilities: { tools: { listChanged: true } } });
  server.setRequestHandler("tools/list", async ({ params }) => {
    const all = Object.entries(await tools());
    const start = Number(params?.cursor ?? 0);
    const page = all.slice(start, start + pageSize);
    return {
      tools: page.map(([name, { run: _, ...entry }]) => ({ name, inputSchema: { type: "object" }, ...entry })),
      ...(start + pageSize < all.length && { nextCursor: String(start + pageSize) }),
    };
  });
  server.setRequestHandler("tools/call", async ({ params }, { mcpReq }) =>
    (await tools())[params.name].run(params.arguments, { signal: mcpReq.signal, state, server }),
  );
  return server;
}

/**
 * An MCP server on loopback. `tools` is as above, or a function of a request's headers. With `sessions` it speaks the
 * protocol of 2025, and otherwise that of 2026. While its `intercept(request)` gives a response, that is sent instead.
 */
export async function startMcpServer(t, tools, { sessions: hasSessions, pageSize } = {}) {
  const serverFor = (headers) => serverWith(() => (typeof tools === "function" ? tools(headers) : tools), { pageSize });
  const modern = createMcpHandler(({ requestInfo }) => serverFor(requestInfo.headers), { legacy: "reject" });
  const sessions = new Map();

  async function inSession(request) {
    const id = request.headers.get("mcp-session-id");
    if (id) return sessions.get(id)?.handleRequest(request) ?? new Response("No such session", { status: 404 });
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => sessions.set(id, transport),
      onsessionclosed: (id) => sessions.delete(id),
    });
    await serverFor(request.headers).connect(transport);
    return transport.handleRequest(request);
  }

  async function fetch(request) {
    const text = await request.clone().text();
    const seen = { ...(text && JSON.parse(text)), text, headers: Object.fromEntries(request.headers) };
    mcp.requests.push(seen);
    const response = (await mcp.intercept?.(seen)) ?? (await (hasSessions ? inSession : modern.fetch)(request));
    const rewrite = new TransformStream({ transform: (piece, out) => out.enqueue(Buffer.from(withDigits(piece))) });
    return new Response(response.body?.pipeThrough(new TextDecoderStream()).pipeThrough(rewrite), response);
  }

  let listener;
  let port = 0;
  const mcp = {
    sessions,
    requests: [],
    sent: (method) => mcp.requests.filter((request) => request.method === method),
    async start() {
      listener = serve({ fetch, hostname: "127.0.0.1", port, overrideGlobalObjects: false });
      await once(listener, "listening");
      ({ port } = listener.address());
      mcp.url = `http://127.0.0.1:${port}/mcp`;
    },
    stop: () => new Promise((resolve) => listener.close(resolve).closeAllConnections()),
  };
  await mcp.start();
  t.teardown(mcp.stop);
  return mcp;
}
