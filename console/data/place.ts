import { queryString } from "./api.js";

/** Where in the console the address bar points. */
export function currentPlace(): { page: string; id?: string; branchId?: string } {
  const [path = "", query] = location.hash.slice(2).split("?");
  const [page, id] = path.split("/");
  const branchId = new URLSearchParams(query).get("branch") ?? undefined;
  return { page: page || "conversations", id: id && encodeURIComponent(id), branchId };
}

export function conversationLink(id: string, branchId?: string | null): string {
  return `#/conversations/${id}${queryString({ branch: branchId || null })}`;
}
