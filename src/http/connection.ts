import type { IncomingMessage, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import type { Services } from "./services.js";
import type { Intake } from "./shares/intake.js";

/** Node reads on through requests that are sent without waiting for answers, a thousand to a packet. */
const maxPipelined = 16;

/** All refused bodies have one rate between them, since their senders may be unknown. No tenant has this id. */
const refused = "";

const unanswered = new WeakMap<Socket, Set<() => void>>();
const closings = new WeakMap<ServerResponse, Promise<void>>();

/** Settles once a response has been sent or its connection is gone. */
export function whenClosed(outgoing: ServerResponse): Promise<void> {
  return closings.get(outgoing) as Promise<void>;
}

/** Drops a connection that asks for too much at once, or that stalls. False if the request is not to be answered. */
export function watchConnection(
  incoming: IncomingMessage,
  outgoing: ServerResponse,
  { intake, stalledReaderMs: stalledMs }: Services,
): boolean {
  const { socket } = incoming;
  const open = openOn(socket);
  if (open.size >= maxPipelined) socket.destroy();
  if (socket.destroyed) return false;

  const closed = new Promise<void>((resolve) => {
    open.add(resolve);
    outgoing.once("close", () => open.delete(resolve) && resolve());
  });
  closings.set(outgoing, closed);
  outgoing.prependOnceListener("finish", () => incoming.complete || discardRest(incoming, intake, stalledMs));
  outgoing.setTimeout(stalledMs, () => {
    const isPeersMove = outgoing.writableLength > 0 || (!incoming.complete && incoming.readableLength === 0);
    // A reset, because a plain close would leave the unsent bytes with the kernel.
    if (isPeersMove) socket.resetAndDestroy();
    else outgoing.setTimeout(stalledMs);
  });
  return true;
}

/**
 * Lets the body of a refused request pass unread. Closing early could lose the refusal, or fail the next request on the
 * connection, which behind a proxy is someone else's.
 */
function discardRest(incoming: IncomingMessage, intake: Intake, patienceMs: number): void {
  const { socket } = incoming;
  setTimeout(() => incoming.complete || socket.destroy(), patienceMs).unref();
  incoming.on("data", ({ length }: Buffer) => {
    incoming.pause();
    void intake.read(refused, length).then(() => incoming.resume());
  });
  // Unless reading has begun by now, Node throws the rest away itself, as fast as it comes.
  incoming.read();
  incoming.resume();
}

/** A response that is queued behind another is never told that its connection has closed. */
function openOn(socket: Socket): Set<() => void> {
  const known = unanswered.get(socket);
  if (known) return known;
  const open = new Set<() => void>();
  unanswered.set(socket, open);
  socket.once("close", () => {
    for (const resolve of open) resolve();
  });
  return open;
}
