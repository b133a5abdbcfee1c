import { createRequire } from "node:module";
import { Client, ProtocolError, type Transport } from "@modelcontextprotocol/client";
import { withDeadline } from "../../../core/deadline.js";
import { Failure } from "../failure.js";
import type { HeaderValues, ServerSettings } from "../settings.js";
import { Connection } from "./connection.js";
import { explain } from "./explain.js";
import { httpTransport } from "./http.js";
import { StdioTransport } from "./stdio.js";

const { version } = createRequire(import.meta.url)("../../../../package.json");

/** A command may first have to install its server. */
const connectMs = 60_000;

export interface Target {
  settings: ServerSettings;
  headers: HeaderValues;
  signal: AbortSignal;
  onClose(): void;
  onListChanged(): void;
}

/** Throws a Failure. */
export async function connect(target: Target): Promise<Connection> {
  const { settings, headers } = target;
  let child: StdioTransport | undefined;
  try {
    if (settings.url) return await open(httpTransport(settings.url, headers), "auto", target);
    // Older servers ignore or die of anything before `initialize`, whereas newer ones at worst refuse it.
    child = new StdioTransport(settings);
    return await open(child, "legacy", target).catch((error: unknown) => {
      if (!(error instanceof ProtocolError)) throw error;
      child = new StdioTransport(settings);
      return open(child, "auto", target);
    });
  } catch (error) {
    throw new Failure(explain(error).message, { detail: child?.startUpOutput || undefined });
  }
}

async function open(transport: Transport, mode: "auto" | "legacy", target: Target): Promise<Connection> {
  const client = new Client(
    { name: "yoke", version },
    { versionNegotiation: { mode }, inputRequired: { autoFulfill: false }, listMaxPages: 32, logger: {} },
  );
  try {
    const expired = () => new Failure("did not answer in time");
    await withDeadline({ ms: connectMs, signal: target.signal, expired }, (signal) =>
      client.connect(transport, { signal, timeout: 2 * connectMs }),
    );
  } catch (error) {
    await transport.close();
    throw error;
  }
  client.onclose = target.onClose;
  client.setNotificationHandler("notifications/tools/list_changed", target.onListChanged);
  return new Connection(client, target.signal);
}
