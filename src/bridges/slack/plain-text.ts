const entities: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">" };

export function mentionedUsers(text: string): string[] {
  return [...new Set(Array.from(text.matchAll(/<@([A-Z0-9]+)[|>]/g), (match) => match[1] as string))];
}

/** A Slack message as its readers see it, with each link's address kept. */
export function plainText(text: string, names: Map<string, string | undefined>): string {
  return text
    .replace(/<([@#!]?)([^<>|]*)(?:\|([^<>]*))?>/g, (_, sigil: string, target: string, label?: string) => {
      if (sigil === "@") return `@${names.get(target) ?? (label || target)}`;
      if (sigil === "#") return `#${label || target}`;
      if (sigil === "!") return label || `@${target}`;
      if (!label || label === target) return target;
      return label === target.replace(/^\w+:(\/\/)?/, "") ? label : `${label} (${target})`;
    })
    .replace(/&(?:amp|lt|gt);/g, (entity) => entities[entity] as string);
}
