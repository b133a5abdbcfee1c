import { clearScreenDown, createInterface, cursorTo, type Interface, moveCursor } from "node:readline";
import { dim, oneLine } from "../terminal-text.js";

/** Reads lines, typed or piped, and prints above whatever is being typed. */
export class Terminal {
  readonly isInteractive = Boolean(process.stdin.isTTY && process.stdout.isTTY);
  readonly #readline: Interface;
  readonly #lines: AsyncIterableIterator<string>;
  #isPrompting = this.isInteractive;

  constructor(stop: AbortController) {
    const output = this.isInteractive ? process.stdout : undefined;
    this.#readline = createInterface({ input: process.stdin, output, prompt: "you> ", signal: stop.signal });
    this.#lines = this.#readline[Symbol.asyncIterator]();
    this.#readline.on("SIGINT", () => stop.abort());
    this.#readline.on("line", () => this.#prompt());
    this.#readline.on("close", () => {
      this.#erasePrompt();
      this.#isPrompting = false;
    });
    this.#prompt();
  }

  [Symbol.asyncIterator](): AsyncIterableIterator<string> {
    return this.#lines;
  }

  print(text: string, stream: NodeJS.WriteStream = process.stdout): void {
    this.#erasePrompt();
    stream.write(`${text}\n`);
    this.#prompt();
  }

  /** Says something that is not part of the conversation. */
  note(text: string): void {
    this.print(dim(oneLine(text), process.stderr), process.stderr);
  }

  close(): void {
    this.#readline.close();
  }

  #prompt(): void {
    if (this.#isPrompting) this.#readline.prompt(true);
  }

  #erasePrompt(): void {
    if (!this.#isPrompting) return;
    moveCursor(process.stdout, 0, -this.#readline.getCursorPos().rows);
    cursorTo(process.stdout, 0);
    clearScreenDown(process.stdout);
    // Otherwise readline goes up over a wrapped line again when it redraws.
    Object.assign(this.#readline, { prevRows: 0 });
  }
}
