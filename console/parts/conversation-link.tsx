import type { Conversation } from "../../src/core/records.js";
import { get, type Wire } from "../data/api.js";
import { conversationLink } from "../data/place.js";
import { useResource } from "../data/resource.js";
import { shortId, titleOf } from "./format.js";

export function ConversationLink({ id, branchId }: { id: string; branchId?: string | null }) {
  const { data } = useResource<Wire<Conversation>>(async (known) => known ?? get<Conversation>(`/conversations/${id}`));
  return <a href={conversationLink(id, branchId)}>{data ? titleOf(data) : shortId(id)}</a>;
}
