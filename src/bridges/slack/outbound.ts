import type { Piece, Receipt } from "../../core/bridge.js";
import { classify } from "./web-api.js";
import { parseAddress, type Workspace } from "./workspace.js";

const eventType = "yoke_delivery";
const clockSkewSeconds = 300;

const markOf = ({ delivery, index }: Piece): string => `${delivery.id}:${index}`;

export async function postPiece(workspace: Workspace, piece: Piece): Promise<Receipt> {
  const { channel, ts } = parseAddress(piece.delivery.thread ?? "");
  const posted = await workspace
    .client(piece.signal)
    .chat.postMessage({
      channel,
      thread_ts: ts,
      text: piece.content,
      unfurl_links: false,
      unfurl_media: false,
      metadata: { event_type: eventType, event_payload: { id: markOf(piece) } },
    })
    .catch((error: unknown) => {
      throw classify(error);
    });
  return { externalId: workspace.address(channel, posted.ts) };
}

/** Where Slack refuses to show the conversation, the piece counts as absent: twice is better than never. */
export function findPiece(workspace: Workspace, piece: Piece): Promise<Receipt | null> {
  return search(workspace, piece).catch((thrown: unknown) => {
    const error = classify(thrown);
    if (error.kind === "permanent") return null;
    throw error;
  });
}

async function search(workspace: Workspace, piece: Piece): Promise<Receipt | null> {
  const { channel, ts } = parseAddress(piece.delivery.thread ?? "");
  const { userId, botId } = await workspace.identity(piece.signal);
  const { conversations } = workspace.client(piece.signal);
  const oldest = String(Math.floor(Date.parse(piece.delivery.event.createdAt) / 1000) - clockSkewSeconds);
  let cursor: string | undefined;
  do {
    const range = { channel, oldest, cursor, limit: 200, include_all_metadata: true };
    const page = await (ts ? conversations.replies({ ...range, ts }) : conversations.history(range));
    for (const message of page.messages ?? []) {
      // Anyone in the workspace can read a mark and copy it.
      const isOurs = message.bot_id ? message.bot_id === botId : message.user === userId;
      const mark = (message.metadata?.event_payload as { id?: unknown } | undefined)?.id;
      if (isOurs && mark === markOf(piece)) return { externalId: workspace.address(channel, message.ts) };
    }
    cursor = page.response_metadata?.next_cursor;
  } while (cursor);
  return null;
}
