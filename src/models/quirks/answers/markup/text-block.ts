import type { LanguageModelV3StreamPart } from "@ai-sdk/provider";
import type { ProviderCall } from "../../../exchange.js";
import { Revision } from "../../../revision.js";
import type { Markup, Reading } from "./markup.js";

type TextEvent = Extract<LanguageModelV3StreamPart, { type: `text-${string}` }>;

const longestMarker = 48;
/** The end of a text, if more could make it a marker. */
const unfinishedMarker = /[<[◁]\S*$/;

/** One block of a model's text. It passes on what is safe to show so far, and takes back what turns out not to be. */
export class TextBlock {
  readonly id: string;
  readonly #kinds: Markup[];
  readonly #markers: RegExp;
  readonly #call: ProviderCall;
  #received = "";
  /** The start and the end of what was received, which spare plain text any work on the whole of it. */
  #head = "";
  #tail = "";
  #shown = "";
  #hasMarkup = false;
  #nextReadAt = 0;
  #end: TextEvent;

  constructor(id: string, kinds: Markup[], markers: RegExp, call: ProviderCall) {
    this.id = id;
    this.#kinds = kinds;
    this.#markers = markers;
    this.#call = call;
    this.#end = { type: "text-end", id };
  }

  add(event: TextEvent): void {
    if (event.type === "text-end") this.#end = event;
    else if (event.type === "text-start") this.#call.emit(event);
    else {
      if (event.providerMetadata) this.#call.emit({ ...event, delta: "" });
      this.#receive(event.delta);
    }
  }

  /** Gives the calls that were written in it. */
  end(ending: "whole" | "cut"): Reading["calls"] {
    // More may be known of the model than when the block began.
    this.#expectMarkup();
    const { text, reasoning, calls } = this.#read(this.#received, ending);
    this.#show(text);
    if (reasoning) this.#call.emit(new Revision(text, reasoning).asPart());
    this.#call.emit(this.#end);
    return calls;
  }

  #receive(delta: string): void {
    this.#received += delta;
    const recent = this.#tail + delta;
    this.#tail = recent.slice(-longestMarker);
    if (this.#head.length < longestMarker) {
      this.#head = (this.#head + delta).trimStart();
      this.#expectMarkup();
    }
    this.#hasMarkup ||= this.#markers.test(recent);
    const { length } = this.#received;
    const settled = length - (unfinishedMarker.exec(this.#tail)?.[0].length ?? 0);
    if (!this.#hasMarkup) {
      const recentAt = length - recent.length;
      if (settled > this.#shown.length) this.#append(recent.slice(this.#shown.length - recentAt, settled - recentAt));
    } else if (length >= this.#nextReadAt) {
      // Each reading starts from the top, so a long text is read less and less often.
      this.#nextReadAt = length * 1.01;
      this.#show(this.#read(this.#received.slice(0, settled), undefined).text);
    }
  }

  #expectMarkup(): void {
    this.#hasMarkup ||= this.#kinds.some((kind) => kind.isExpected?.(this.#head, this.#call.request));
  }

  #read(text: string, ending: Reading["ending"]): Reading {
    const reading: Reading = { request: this.#call.request, ending, text, reasoning: "", calls: [] };
    if (this.#hasMarkup) for (const kind of this.#kinds) kind.read(reading);
    return reading;
  }

  #show(text: string): void {
    if (text.startsWith(this.#shown)) this.#append(text.slice(this.#shown.length));
    else this.#call.emit(new Revision(text).asPart());
    this.#shown = text;
  }

  #append(delta: string): void {
    this.#shown += delta;
    this.#call.emit({ type: "text-delta", id: this.id, delta });
  }
}
