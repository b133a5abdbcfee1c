import type { UIMessageChunk } from "ai";
import { textOf } from "../../core/body.js";
import type { LiveEvent } from "../../core/live.js";
import type { LinkedMessage, ReplyProgress } from "../../core/records.js";
import { HttpError, isOutage } from "../errors.js";
import type { Call } from "../route.js";
import { type Follower, follow } from "./follow.js";
import { restOf } from "./shown.js";

/** Turns the drafts and messages of some turns into the text parts of one `useChat` message. */
class TextParts {
  /** The text sent so far, by draft. */
  readonly #open = new Map<string, string>();
  /** The draft that the next message completes. */
  #completed: string | undefined;
  isEmpty = true;

  chunks({ event, data }: LiveEvent, turnIds: string[]): UIMessageChunk[] {
    if (event === "message") return turnIds.includes(data.turnId ?? "") ? this.#message(data) : [];
    if (event === "draft") {
      const { id, offset, text, turnId } = data;
      if (!(offset === 0 ? turnIds.includes(turnId) : this.#open.has(id))) return [];
      this.#open.set(id, (this.#open.get(id) ?? "") + text);
      const delta: UIMessageChunk = { type: "text-delta", id, delta: text };
      return offset === 0 ? [{ type: "text-start", id }, delta] : [delta];
    }
    if (event !== "draft-end" || !this.#open.has(data.id)) return [];
    if (data.messageId === null) return [this.#withdraw(data.id)];
    this.#completed = data.id;
    return [];
  }

  withdrawAll(): UIMessageChunk[] {
    return [...this.#open.keys()].map((id) => this.#withdraw(id));
  }

  /** The protocol cannot take text back, so the part is marked for the page to hide. */
  #withdraw(id: string): UIMessageChunk {
    this.#open.delete(id);
    return { type: "text-end", id, providerMetadata: { yoke: { withdrawn: true } } };
  }

  #message(message: LinkedMessage): UIMessageChunk[] {
    const id = this.#completed ?? message.id;
    const drafted = this.#open.get(id);
    this.#open.delete(id);
    this.#completed = undefined;
    if (message.erasedAt) return [];
    this.isEmpty = false;
    const delta = drafted === undefined ? textOf(message.body) : restOf(message, drafted);
    const chunks: UIMessageChunk[] = drafted === undefined ? [{ type: "text-start", id }] : [];
    if (delta) chunks.push({ type: "text-delta", id, delta });
    return [...chunks, { type: "text-end", id, providerMetadata: { yoke: { messageId: message.id } } }];
  }
}

/** The answer to one post, from its start, until every turn that took the post has ended and been forwarded. */
export async function* chatReply(
  call: Follower & Pick<Call, "tenant">,
  conversationId: string,
  progress: ReplyProgress,
  signal: AbortSignal,
): AsyncGenerator<UIMessageChunk[], void> {
  const { postId, seq: afterSeq, branchId } = progress;
  const parts = new TextParts();
  const unsent: LiveEvent[] = [];
  let liveTurnIds: string[] = [];
  yield [{ type: "start", messageId: `reply-${postId}` }];

  for await (const { events, seq } of follow(call, { conversationId, branchId, afterSeq }, signal)) {
    unsent.push(...events);
    for (const { event, data } of events) if (event === "turns") liveTurnIds = data.turns.map(({ id }) => id);
    const isOnlyMoreText = unsent.every(({ event, data }) => event === "draft" && data.offset > 0);
    if (!(isOnlyMoreText && progress.turnIds.some((id) => liveTurnIds.includes(id)))) {
      try {
        progress = (await call.tenant.conversations.replyProgress(conversationId, postId)) ?? progress;
      } catch (error) {
        // Under a 429 messages would go on arriving, and pile up here.
        if (error instanceof HttpError ? error.code === "YK503" : isOutage(error)) continue;
        throw error;
      }
    }
    const { turnIds, isPending, hasFailed, lastSeq } = progress;
    yield unsent.splice(0).flatMap((event) => parts.chunks(event, turnIds));
    if (isPending || seq < lastSeq) continue;

    yield parts.withdrawAll();
    if (hasFailed && parts.isEmpty) yield [{ type: "error", errorText: "The agent could not answer." }];
    yield [{ type: "finish", finishReason: hasFailed ? "error" : "stop" }];
    return;
  }
}
