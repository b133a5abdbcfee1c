import type { MonologueEntry } from "../core/monologue.js";

/** Who an input is from. Labels are in square brackets, which are taken out of every display name. */
export interface Speaker {
  author: string;
  authorId?: string;
  /** The display name without case, accents or spacing: equal for names that a reader would confuse. */
  likeness?: string;
}

const labels = ["system", "supervisor", "summary", "timer", "staff", "handoff"];
const reservedNames = [...labels, "yoke", "you", "assistant", "developer", "tool"];

const kindLabels = new Map(Object.entries({ edit: " [edit]", reaction: " [reaction]", system: " [notice]" }));

export function speakerOf({ trace, body, type }: MonologueEntry): Speaker {
  if (trace.note) return { author: `[${trace.note}]` };
  if (body.meta?.guardianInject && body.meta.sourceMessageId === undefined) return { author: "[supervisor]" };
  const actorId = trace.actorId ?? body.meta?.sourceActorId;
  if (trace.authorKind === "system" || (actorId === undefined && trace.author === undefined))
    return { author: "[system]" };

  const name = displayName(trace.author ?? "") || "user";
  const roleLabel = trace.authorKind === "agent" ? " [agent]" : trace.staff ? " [staff]" : "";
  const kindLabel = type === "reply" ? " [aside]" : (kindLabels.get(trace.sourceType ?? type) ?? "");
  // The end of a time-ordered id is its random part.
  return { author: name + roleLabel + kindLabel, authorId: actorId?.slice(-8), likeness: likenessOf(name) };
}

/** Gives each name to its first user in a prompt. Anyone else who uses it gets their id appended. */
export class NameClaims {
  readonly #owners = new Map<string, string | undefined>(reservedNames.map((name) => [name, ""]));

  constructor(agentName: string) {
    this.#owners.set(likenessOf(agentName), "");
  }

  authorFor({ author, authorId, likeness }: Speaker): string {
    if (likeness === undefined) return author;
    if (!this.#owners.has(likeness)) this.#owners.set(likeness, authorId);
    return this.#owners.get(likeness) === authorId ? author : `${author} #${authorId ?? "other"}`;
  }
}

export function displayName(name: string): string {
  const plain = name
    .slice(0, 64)
    .normalize("NFKC")
    .replace(/[^\p{L}\p{M}\p{N}\p{So}.,'’@&+_-]+/gu, " ");
  return plain.trim();
}

function likenessOf(name: string): string {
  return name
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, "");
}
