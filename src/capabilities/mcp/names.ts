import { createHash } from "node:crypto";

/** An entry of an agent's `tools`, such as "github.*" or "github.get_issue". */
export interface Grant {
  server: string;
  /** Undefined for all of them. */
  tool: string | undefined;
}

export function grantOf(entry: string): Grant {
  const dot = entry.indexOf(".");
  const tool = entry.slice(dot + 1);
  return { server: entry.slice(0, dot), tool: tool === "*" ? undefined : tool };
}

export const prefixOf = (server: string) => `${server}__`;

/**
 * What a model calls a server's tool. It depends on no other tool, so a stored call means the same to every worker,
 * whatever the server has listed since. A name that ends like a digest gets one too, and so cannot pass for another.
 */
export function nameOf(server: string, tool: string): string {
  const name = prefixOf(server) + tool;
  if (/^[\w-]{1,64}$/.test(name) && !/_[\da-f]{8}$/.test(name)) return name;
  const digest = createHash("sha256").update(JSON.stringify(tool)).digest("hex").slice(0, 8);
  return `${name.replace(/[^\w-]/g, "_").slice(0, 55)}_${digest}`;
}

export function covers({ server, tool }: Grant, name: string): boolean {
  return tool === undefined ? name.startsWith(prefixOf(server)) : name === nameOf(server, tool);
}
