import type { BodyInput, JsonObject } from "../core/body.js";
import { YokeError } from "../core/errors.js";
import type {
  Actor,
  Branch,
  Conversation,
  LinkedMessage,
  Message,
  Participant,
  Relation,
  ReplyProgress,
  RosterEntry,
} from "../core/records.js";
import type { Post } from "../db/post-merger.js";
import { type Read, readPageRows } from "../db/read-merger.js";
import type { Kernel } from "./kernel.js";
import type { NewestFirst, OldestFirst } from "./paging.js";
import { type WatchOptions, watchMessages } from "./watch.js";
import type { WatchHub } from "./watch-hub.js";

export interface CreateOptions {
  metadata?: JsonObject;
  /** Your own id for it. Creating twice returns the same row. */
  key?: string | null;
}

export interface PostOptions {
  /** Leave it out to post as the system. */
  authorParticipantId?: string | null;
  type?: string;
  relations?: readonly Relation[];
  branchId?: string | null;
}

export interface ListOptions {
  viewerActorId: string;
  branchId?: string | null;
  afterSeq?: number;
  beforeSeq?: number;
  maxRows?: number;
}

export interface SearchOptions {
  viewerActorId: string;
  /** Leave it out to search all the viewer's forums. */
  conversationId?: string | null;
  branchId?: string | null;
  /** For the next page, the id of the last match. */
  beforeMessageId?: string | null;
  maxRows?: number;
}

export type RecallOptions = Omit<SearchOptions, "beforeMessageId">;

/** The statements that concurrent callers share. Calls inside the caller's own transaction cannot use them. */
export interface Merged {
  post(post: Omit<Post, "tenantId">): Promise<Message>;
  /** Null when the read is not allowed. */
  read(read: Omit<Read, "tenantId">): Promise<Message[] | null>;
}

export class Conversations {
  readonly #kernel: Kernel;
  readonly #hub: WatchHub;
  readonly #merged: Merged | undefined;

  constructor(kernel: Kernel, hub: WatchHub, merged: Merged | undefined) {
    this.#kernel = kernel;
    this.#hub = hub;
    this.#merged = merged;
  }

  async createActor({ metadata, key }: CreateOptions = {}): Promise<Actor> {
    return this.#kernel.one("conversation_create_actor", { metadata, key });
  }

  /** Replaces all of an actor's metadata. */
  async updateActor(actorId: string, metadata: JsonObject): Promise<Actor> {
    return this.#kernel.one("conversation_update_actor", { actorId, metadata: metadata ?? null });
  }

  async create({ metadata, key }: CreateOptions = {}): Promise<Conversation> {
    return this.#kernel.one("conversation_create", { metadata, key });
  }

  /** A conversation with its own members that is deleted with its parent. Its `key` is unique within the parent. */
  createChild(parentId: string, { key }: Pick<CreateOptions, "key"> = {}): Promise<Conversation> {
    return this.#kernel.one("conversation_create_child", { parentId, key });
  }

  listChildren(parentId: string, { beforeId, maxRows }: NewestFirst = {}): Promise<Conversation[]> {
    return this.#kernel.many("conversation_list_children", { parentId, beforeId, maxRows });
  }

  async addParticipant(
    conversationId: string,
    actorId: string,
    { metadata }: { metadata?: JsonObject } = {},
  ): Promise<Participant> {
    return this.#kernel.one("conversation_add_participant", { conversationId, actorId, metadata });
  }

  /** A stint for one of the tenant's own people, whose posts an agent answers only if they mention it. */
  addStaff(conversationId: string, actorId: string): Promise<Participant> {
    return this.#kernel.one("conversation_add_staff", { conversationId, actorId });
  }

  leaveParticipant(participantId: string): Promise<Participant> {
    return this.#kernel.one("conversation_leave_participant", { participantId });
  }

  async postMessage(conversationId: string, body: BodyInput, options: PostOptions = {}): Promise<Message> {
    const { authorParticipantId = null, type, relations, branchId, ...others } = options;
    // A misspelt author would otherwise post as the system.
    for (const key in others) throw new YokeError("YK400", `postMessage has no option ${key}`);
    const post = { conversationId, authorParticipantId, body, type, relations, branchId };
    if (this.#merged) return this.#merged.post(post);
    return this.#kernel.one("conversation_post_message", {
      ...post,
      body: body ?? null,
      relations: relations ?? undefined,
    });
  }

  createBranch(conversationId: string, forkedFromMessageId: string): Promise<Branch> {
    return this.#kernel.one("conversation_create_branch", { conversationId, forkedFromMessageId });
  }

  /** The latest page in `seq` order, unless `afterSeq` is given. */
  async listMessages(conversationId: string, options: ListOptions): Promise<Message[]> {
    const { viewerActorId, branchId, afterSeq, beforeSeq, maxRows } = { ...options };
    const args = { conversationId, viewerActorId, branchId, afterSeq, beforeSeq, maxRows };
    return this.#kernel.many("conversation_list_messages", args);
  }

  /** Finds messages by their words, newest first. The query may use `or`, `"a phrase"` and `-without`. */
  async search(query: string, options: SearchOptions): Promise<Message[]> {
    const { viewerActorId = null, conversationId, branchId, beforeMessageId, maxRows } = options;
    const args = { viewerActorId, query, conversationId, branchId, beforeMessageId, maxRows };
    return this.#kernel.many("conversation_search", args);
  }

  /** The messages that best answer a question in plain words, best first. */
  async recall(query: string, options: RecallOptions): Promise<Message[]> {
    const { viewerActorId = null, conversationId, branchId, maxRows } = options;
    return this.#kernel.many("conversation_recall", { viewerActorId, query, conversationId, branchId, maxRows });
  }

  listParticipants(conversationId: string, { includeLeft }: { includeLeft?: boolean } = {}): Promise<Participant[]> {
    return this.#kernel.many("conversation_list_participants", { conversationId, includeLeft });
  }

  get(conversationId: string): Promise<Conversation> {
    return this.#kernel.one("conversation_get", { conversationId });
  }

  /** Forums: all of them, those that an actor is in, or the one with a key. */
  list(options: { actorId?: string; key?: string } & NewestFirst = {}): Promise<Conversation[]> {
    const { actorId, key, beforeId, maxRows } = options;
    return this.#kernel.many("conversation_list", { actorId, key, beforeId, maxRows });
  }

  /** Stints with their actors' names. */
  roster(
    conversationId: string,
    options: { includeLeft?: boolean; actorId?: string } & OldestFirst = {},
  ): Promise<RosterEntry[]> {
    const { includeLeft, actorId, afterId, maxRows } = options;
    return this.#kernel.many("conversation_roster", { conversationId, includeLeft, actorId, afterId, maxRows });
  }

  listBranches(conversationId: string, { afterId, maxRows }: OldestFirst = {}): Promise<Branch[]> {
    return this.#kernel.many("conversation_list_branches", { conversationId, afterId, maxRows });
  }

  getMessage(messageId: string): Promise<LinkedMessage> {
    return this.#kernel.one("conversation_get_message", { messageId });
  }

  /** Like `listMessages`, but with relations and no need for a viewer. A page ends early once it holds 4 MiB. */
  transcript(conversationId: string, options: Partial<ListOptions> = {}): Promise<LinkedMessage[]> {
    const { viewerActorId, branchId, afterSeq, beforeSeq, maxRows } = options;
    const args = { conversationId, viewerActorId, branchId, afterSeq, beforeSeq, maxRows };
    return this.#kernel.many("conversation_transcript", args);
  }

  /** How far agents are with a post; by default the latest, or a member's latest. */
  replyProgress(conversationId: string, messageId?: string): Promise<ReplyProgress | undefined> {
    return this.#kernel.one("conversation_reply_progress", { conversationId, messageId });
  }

  /** Follows a timeline until you leave the loop. It throws YK403 once the viewer has left the conversation. */
  watch(conversationId: string, options: WatchOptions): AsyncGenerator<Message, void> {
    const { viewerActorId, branchId } = options;
    return watchMessages(this.#hub, conversationId, options, async (afterSeq, afterId) => {
      const page = await this.#merged?.read({ conversationId, viewerActorId, branchId, afterSeq, afterId });
      // A refused read is repeated alone, which names the cause.
      return page ?? this.listMessages(conversationId, { viewerActorId, branchId, afterSeq, maxRows: readPageRows });
    });
  }

  eraseMessage(messageId: string): Promise<Message> {
    return this.#kernel.one("conversation_erase_message", { messageId });
  }

  delete(conversationId: string): Promise<void> {
    return this.#kernel.run("conversation_delete", { conversationId });
  }
}
