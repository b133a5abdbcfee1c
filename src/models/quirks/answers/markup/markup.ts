import type { ModelRequest } from "../../../../core/model.js";

/** A block of the model's text, while markup is taken out of it. */
export interface Reading {
  readonly request: ModelRequest;
  /** Undefined while more may come. */
  readonly ending: "whole" | "cut" | undefined;
  text: string;
  reasoning: string;
  /** Calls that were written in the text, with their input as JSON. Null if one of them cannot be read. */
  calls: { toolName: string; input: string }[] | null;
}

/** One kind of markup that servers leave in a model's text. */
export interface Markup {
  /** Finds the start of any of it. Text in which no kind finds any is passed on unread. */
  markers: RegExp;
  /** True if a block must be read although it has no marker. */
  isExpected?(start: string, request: ModelRequest): boolean;
  /** Takes the markup out. It is called again and again as the block grows, and once when it has ended. */
  read(reading: Reading): void;
}

export interface Marker {
  token: string;
  start: number;
  end: number;
  /** It follows a word or a quote, as in a sentence about it. */
  followsWords: boolean;
  /** It also has the rest of that sentence after it. */
  isMention: boolean;
}

export function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join("|"));
}

/** Makes a function that finds the markers which are outside Markdown's code, from `from` on. */
export function finderOf(markers: RegExp): (reading: Reading, from?: number) => Generator<Marker> {
  const outside = (codeEnd: string) =>
    new RegExp(`(\`\`\`|~~~)[^]*?(?:\\1${codeEnd})|\`[^\`\\n]+(?:\`${codeEnd})|(${markers.source})`, "g");
  // Code that is still open when the text is whole was never code.
  const [inWhole, inPart] = [outside(""), outside("|$")];
  return function* ({ text, ending }, from = 0) {
    const pattern = ending === "whole" ? inWhole : inPart;
    for (let end = from; ; ) {
      pattern.lastIndex = end;
      const match = pattern.exec(text);
      if (!match) return;
      end = match.index + match[0].length;
      if (match[2] !== undefined) yield markerAt(text, match.index, end, from);
    }
  };
}

export function markerAt(text: string, start: number, end: number, from = 0): Marker {
  const before = text.slice(Math.max(from, start - 4), start);
  const followsWords = /[\p{L}\p{N},:;] $|["'“‘(`*]$|^ {4}$/u.test(before);
  const isMention = followsWords && /^[ "'”’)`*,.:;]/.test(text.slice(end, end + 1));
  return { token: text.slice(start, end), start, end, followsWords, isMention };
}
