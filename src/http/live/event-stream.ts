import { stringifyJson } from "../../core/json.js";
import { whenClosed } from "../connection.js";
import type { Call } from "../route.js";

/** Gives frames in batches. An empty batch lets the stream show that it is alive. */
export type Frames = (signal: AbortSignal) => AsyncGenerator<Buffer[], void>;

const heartbeatMs = 15_000;
const heartbeat = Buffer.from(":\n\n");

/** JSON holds no line break, so the data is always one line. */
export function frame(data: unknown, event?: string, id?: number): Buffer {
  const fields = [id !== undefined && `id: ${id}`, event && `event: ${event}`, `data: ${stringifyJson(data)}`];
  return Buffer.from(`${fields.filter(Boolean).join("\n")}\n\n`);
}

async function* withHeartbeats(batches: AsyncGenerator<Buffer[], void>): AsyncGenerator<Buffer, void> {
  let sentAt = 0;
  for await (const frames of batches) {
    if (frames.length === 0 && Date.now() - sentAt < heartbeatMs) continue;
    yield* frames.length === 0 ? [heartbeat] : frames;
    sentAt = Date.now();
  }
}

/**
 * A response that asks for its next frame only when the socket has taken the last, and drops a reader that takes none.
 */
export function eventStream({ context, services }: Pick<Call, "context" | "services">, source: Frames): Response {
  const { outgoing } = context.env;
  const closed = new AbortController();
  const frames = withHeartbeats(source(closed.signal));
  let stalled: NodeJS.Timeout | undefined;
  void whenClosed(outgoing).then(async () => {
    clearTimeout(stalled);
    closed.abort();
    await frames.return();
  });
  const body = new ReadableStream<Buffer>(
    {
      async pull(controller) {
        clearTimeout(stalled);
        const { value } = await frames.next();
        if (closed.signal.aborted) return;
        if (!value) return controller.close();
        controller.enqueue(value);
        // A reset, because a plain close would leave the unsent bytes with the kernel.
        stalled = setTimeout(() => outgoing.socket?.resetAndDestroy(), services.stalledReaderMs);
      },
    },
    { highWaterMark: 0 },
  );
  return context.body(body, 200, {
    "Content-Type": "text/event-stream",
    "Transfer-Encoding": "chunked",
    "Cache-Control": "no-store, no-transform",
    "X-Accel-Buffering": "no",
  });
}
