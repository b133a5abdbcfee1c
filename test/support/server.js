import { startServer } from "../../dist/index.js";

/**
 * Starts a server on a world's database, with a key of one tenant. `api.get(path)`, `api.post(path, json)` and
 * `api.delete(path)` take paths below the tenant's and give `{ status, headers, body }`; `api.fetch` gives the Response.
 */
export async function serve(t, world, { tenantId = "acme", ...options } = {}) {
  const { logger } = world;
  const server = await startServer({ databaseUrl: world.db.url, port: 0, logger, shutdownGraceMs: 0, ...options });
  t.teardown(() => server.stop());
  return { ...server, ...(await apiOf(world, server.url, tenantId)) };
}

/** The same, for a server that is already running. */
export async function apiOf(world, url, tenantId) {
  const base = `${url}/v1/tenants/${encodeURIComponent(tenantId)}`;
  const { keys } = world.yoke.tenant(tenantId);
  const { id: keyId, key } = await keys.create();

  /** The API as the holder of a key or token sees it. */
  function as(secret) {
    const headers = secret ? { authorization: `Bearer ${secret}` } : {};
    const send = (path, init) => fetch(base + path, { ...init, headers: { ...headers, ...init?.headers } });
    const json = (method) => async (path, value) => {
      const response = await send(path, { method, body: JSON.stringify(value) });
      const text = await response.text();
      return { status: response.status, headers: response.headers, body: text ? JSON.parse(text) : undefined };
    };
    return {
      secret,
      headers,
      fetch: send,
      get: json("GET"),
      post: json("POST"),
      put: json("PUT"),
      delete: json("DELETE"),
    };
  }

  const asActor = async (actorId, lifetime) => as((await keys.mintToken(keyId, actorId, lifetime)).token);
  return { base, key, keyId, api: as(key), as, asActor };
}
