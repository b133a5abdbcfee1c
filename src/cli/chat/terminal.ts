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
    const rows = this.#erasePrompt();
    // Redrawing the prompt starts by going up as many rows as it took before.
    stream.write(`${text}\n${"\n".repeat(rows)}`);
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

  #erasePrompt(): number {
    if (!this.#isPrompting) return 0;
    const { rows } = this.#readline.getCursorPos();
    moveCursor(process.stdout, 0, -rows);
    cursorTo(process.stdout, 0);
    clearScreenDown(process.stdout);
    return rows;
  }
}
