/** Colours, cursor moves and titles. Node's `stripVTControlCharacters` takes quadratic time over a malformed one. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it is for
const SEQUENCES = /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b\]\P{Cc}*(?:\x07|\x1b\\)/gu;

/** Control characters other than tab and newline, and the marks that reorder text. */
const CONTROLS = /(?![\t\n])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/** Text from a user, a model or a tool, without anything that a terminal would act on. */
export function plainText(text: string): string {
  return text.replace(SEQUENCES, "").replace(CONTROLS, "");
}

export function oneLine(text: string, maxLength = Number.POSITIVE_INFINITY): string {
  const line = plainText(text).replace(/\s+/g, " ").trim();
  return line.length > maxLength ? `${line.slice(0, maxLength - 1).toWellFormed()}…` : line;
}

export function dim(text: string, stream: NodeJS.WriteStream = process.stdout): string {
  return stream.isTTY && stream.hasColors() ? `\x1b[2m${text}\x1b[22m` : text;
}
