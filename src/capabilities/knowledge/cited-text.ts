import type { Trace } from "../../core/monologue.js";
import { sourceLink } from "../../core/source-link.js";
import type { Retrieved } from "./retrieved.js";

/** Models vary the brackets, the case and the spacing, put several ids in one marker, and get cut off within one. */
const markers = / ?[[【]\^?cite:[\w ,;:-]{0,200}(?:[\]】]|(?=\n|$))/gi;
/** The end of a text, if more text could make a marker of it. */
const unfinished = /(?: | ?[[【]\^?(?:c|ci|cit|cite|cite:[\w ,;:-]{0,200})?)$/i;
const longestMarker = 210;

/** Turns a model's text, piece by piece, into what people read: its markers become numbers, or go if they are false. */
export class CitedText {
  readonly #retrieved: Retrieved;
  readonly #citations = new Map<string, NonNullable<Trace["citations"]>[number]>();
  readonly #sources = new Map<string, { number: number; link: string }>();
  #falseCitations = 0;
  #heldBack = "";
  /** The numbers that the text so far ends with. Two passages of one document would otherwise read "[1][1]". */
  #justShown = new Set<number>();

  constructor(retrieved: Retrieved) {
    this.#retrieved = retrieved;
  }

  /** Gives what can be shown now that this has been written. */
  add(delta: string): string {
    const text = this.#heldBack + delta;
    this.#heldBack = unfinished.exec(text.slice(-longestMarker))?.[0] ?? "";
    return this.#render(text, text.length - this.#heldBack.length);
  }

  /** Gives the rest, and then the sources, where every kind of reader sees them. */
  end(): string {
    const rest = this.#render(this.#heldBack, this.#heldBack.length);
    return rest + Array.from(this.#sources.values(), ({ number, link }) => `\n\n[${number}] ${link}`).join("");
  }

  get trace(): Pick<Trace, "citations" | "falseCitations"> {
    return { citations: [...this.#citations.values()], falseCitations: this.#falseCitations };
  }

  #render(text: string, end: number): string {
    let shown = "";
    let from = 0;
    for (const { 0: marker, index } of text.matchAll(markers)) {
      if (index >= end) break;
      shown += this.#plain(text.slice(from, index)) + this.#numbersFor(marker);
      from = index + marker.length;
    }
    return shown + this.#plain(text.slice(from, end));
  }

  #plain(text: string): string {
    if (text) this.#justShown.clear();
    return text;
  }

  #numbersFor(marker: string): string {
    let shown = "";
    for (const id of marker.toLowerCase().match(/\b(?!cite\b)\w+/g) ?? []) {
      const number = this.#cite(`[cite:${id}]`);
      if (number === undefined || this.#justShown.has(number)) continue;
      this.#justShown.add(number);
      shown += `[${number}]`;
    }
    return shown && marker.startsWith(" ") ? ` ${shown}` : shown;
  }

  #cite(marker: string): number | undefined {
    const passage = this.#retrieved.get(marker);
    if (!passage) {
      this.#falseCitations++;
      return undefined;
    }
    const { collection, key, title, url, seq } = passage;
    const document = JSON.stringify([collection, key]);
    const source = this.#sources.get(document) ?? {
      number: this.#sources.size + 1,
      link: sourceLink(title.trim() || key, url),
    };
    this.#sources.set(document, source);
    this.#citations.set(marker, { number: source.number, marker, seq });
    return source.number;
  }
}
