import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

/**
 * A loopback HTTP server that answers with `serve(request)`, unless `server.fault(request)` gives a fault:
 *
 * - `"reset"` or `"stall"`: the request is not served, and its connection is cut, or never answered;
 * - `"drop"` or `"hang"`: the same, after it has been served;
 * - `{ status, headers, body }`: this answer instead of serving it. A body that is an object is sent as JSON.
 *
 * It closes at the teardown of `t`. Without a `t`, call `close`.
 */
export async function startFaultyServer(t, serve) {
  const http = createServer(async (incoming, response) => {
    const raw = await buffer(incoming).catch(() => null);
    if (!raw) return;
    const request = { path: incoming.url, headers: incoming.headers, body: raw.toString(), at: Date.now() };
    server.requests.push(request);
    const fault = await server.fault?.(request);
    const answer = [undefined, "drop", "hang"].includes(fault) ? await serve(request) : fault;
    if (fault === "reset" || fault === "drop") return response.destroy();
    if (fault === "stall" || fault === "hang") return;
    const { status = 200, headers, body = "" } = answer;
    response.writeHead(status, headers).end(typeof body === "string" ? body : JSON.stringify(body));
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  const server = {
    http,
    url: `http://127.0.0.1:${http.address().port}`,
    requests: [],
    fault: undefined,
    close() {
      http.close();
      http.closeAllConnections();
    },
  };
  t?.teardown(server.close);
  return server;
}
