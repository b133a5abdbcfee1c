/** A source as Markdown: a link if it has a web address, and otherwise its title. */
export function sourceLink(title: string, url?: string | null): string {
  if (!url || !isWebAddress(url)) return plain(title);
  const { href, host } = new URL(url);
  return `[${plain(title) || host}](${href.replaceAll("(", "%28").replaceAll(")", "%29")})`;
}

export function isWebAddress(url: string): boolean {
  return /^https?:/i.test(url) && URL.canParse(url);
}

/** A title is a stranger's text, and must not be read as Markdown. */
function plain(title: string): string {
  const line = title.replace(/\s+/g, " ").trim().slice(0, 200).toWellFormed();
  return line.replace(/[\\`*_[\]<>]/g, "\\$&");
}
