import { finished, type Readable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { JSONParseError } from "@ai-sdk/provider";
import { createParser } from "eventsource-parser";
import { ModelError } from "../../core/errors.js";
import { type Fields, fieldsOf } from "../../core/fields.js";

/** One event may repeat a whole answer. */
export const maxEventCharacters = 8_000_000;
/** How long the end of the body may lag behind `[DONE]`. Only a body that has ended frees its connection for reuse. */
const lingerMs = 250;

/** Takes an event, and the JSON text that it came as. */
export type OnEvent = (event: Fields, source: string) => void;

export function tooLarge(what: string): ModelError {
  return new ModelError("permanent", `The model's server sent ${what} of more than ${maxEventCharacters} characters`);
}

/** Reads server-sent events of JSON, and says whether the server marked their end. What `onEvent` throws ends it. */
export function readEvents(body: Readable, onEvent: OnEvent): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const decoder = new StringDecoder();
    let linger: NodeJS.Timeout | undefined;
    const parser = eventParser(onEvent, () => {
      linger = setTimeout(() => body.destroy(), lingerMs);
    });
    const fail = (error: unknown) => {
      reject(error);
      body.off("data", feed).destroy();
    };
    const feed = (chunk: Buffer) => {
      try {
        if (!linger) parser.feed(decoder.write(chunk));
      } catch (error) {
        fail(error);
      }
    };
    body.on("data", feed);
    finished(body, (error) => {
      try {
        if (error && !linger) throw error;
        if (!linger) parser.end();
        resolve(linger !== undefined);
      } catch (error) {
        reject(error);
      }
      clearTimeout(linger);
    });
  });
}

function eventParser(onEvent: OnEvent, onDone: () => void) {
  let isDone = false;
  /** The body so far, from a server that ignored `stream` and sends one JSON value. Null once it is known not to. */
  let whole: string | null = "";

  function take(data: string): void {
    if (isDone || data.trim() === "") return;
    if (data.trim() === "[DONE]") {
      isDone = true;
      onDone();
      return;
    }
    let event: unknown;
    try {
      event = JSON.parse(data);
    } catch (cause) {
      if (!data.includes("\n")) throw new JSONParseError({ text: "", cause });
      // Events with no blank line between them arrive as the lines of one.
      for (const line of data.split("\n")) take(line);
      return;
    }
    onEvent(fieldsOf(Array.isArray(event) ? event[0] : event), data);
  }

  const sse = createParser({
    maxBufferSize: maxEventCharacters,
    onEvent: ({ event, data }) => take(event === "ping" ? "" : data),
    onError({ type, field, value }) {
      if (type === "max-buffer-size-exceeded") throw tooLarge("an event");
      // llama.cpp has used a field of its own for errors.
      if (field === "error") take(`{"error":${value}}`);
    },
  });

  return {
    feed(text: string): void {
      if (whole === "") {
        text = text.trimStart();
        if (/^[^{[]/.test(text)) whole = null;
      }
      if (whole === null) sse.feed(text);
      else whole += text;
      if (whole && whole.length > maxEventCharacters) throw tooLarge("an answer");
    },
    end(): void {
      // The last event may lack its blank line.
      if (whole === null) sse.feed("\n\n");
      else take(whole);
    },
  };
}
