import { posix } from "node:path";
import { type Handler, Parser } from "htmlparser2";
import { type Entry, fromBufferPromise, type ZipFile } from "yauzl";
import { megabytes, UnreadableError } from "../conversion.js";

type Attributes = Record<string, string | undefined>;

/** Elements are named without their prefix, which differs between programs. The attribute `r:id` is named `link`. */
export interface XmlVisitor {
  open?(name: string, attributes: Attributes): void;
  /** `text` is what stood between the element's last child, or its start, and its end. */
  close?(name: string, text: string): void;
}

export interface Link {
  /** The last word of the relationship's type, such as `worksheet`. */
  kind: string;
  path: string;
}

const mostXmlBytes = 128 * 2 ** 20;

/** The parts of a Word, Excel or PowerPoint file. Nothing in it is followed beyond the archive. */
export class Archive {
  readonly #zip: ZipFile;
  readonly #entries: Map<string, Entry>;

  private constructor(zip: ZipFile, entries: Map<string, Entry>) {
    this.#zip = zip;
    this.#entries = entries;
  }

  static async open(bytes: Buffer): Promise<Archive> {
    const zip = await fromBufferPromise(bytes, { autoClose: false });
    const entries = new Map<string, Entry>();
    let xmlBytes = 0;
    for await (const entry of zip.eachEntry()) {
      entries.set(entry.fileName, entry);
      if (isXml(entry.fileName)) xmlBytes += entry.uncompressedSize;
    }
    if (xmlBytes > mostXmlBytes) throw new UnreadableError(`it unpacks to more than ${megabytes(mostXmlBytes)}`);
    return new Archive(zip, entries);
  }

  get paths(): string[] {
    return [...this.#entries.keys()];
  }

  /** Unpacking stops with an error as soon as a part outgrows its stated size. This does so for another reader. */
  async checkSizes(): Promise<void> {
    for (const [path, entry] of this.#entries) {
      if (isXml(path)) for await (const _ of await this.#zip.openReadStreamPromise(entry));
    }
  }

  /** Streams a part through the visitor. The parser reads no DTD, so it expands and fetches no entity. */
  async visit(path: string, { open, close }: XmlVisitor): Promise<void> {
    const entry = this.#entries.get(path);
    if (!entry || !isXml(path)) throw new UnreadableError("it is damaged");
    let text = "";
    const handler: Partial<Handler> = {
      onopentag(name, given) {
        text = "";
        const named = Object.entries(given).map(([key, value]) => [key.replace(/.*:id$/, "link"), value]);
        open?.(localName(name), Object.fromEntries(named));
      },
      ontext(more) {
        text += more;
      },
      onclosetag(name) {
        close?.(localName(name), text);
        text = "";
      },
    };
    const parser = new Parser(handler, { xmlMode: true });
    const decoder = new TextDecoder();
    for await (const chunk of await this.#zip.openReadStreamPromise(entry)) {
      parser.write(decoder.decode(chunk, { stream: true }));
    }
    parser.end();
  }

  /** The other parts that a part refers to, by the id that it uses for each. */
  async linksOf(path: string): Promise<Map<string | undefined, Link>> {
    const { dir, base } = posix.parse(path);
    const list = `${dir}/_rels/${base}.rels`;
    const links = new Map<string | undefined, Link>();
    if (!this.#entries.has(list)) return links;
    await this.visit(list, {
      open(_name, { Id, Type = "", Target }) {
        if (Target) links.set(Id, { kind: posix.basename(Type), path: posix.resolve("/", dir, Target).slice(1) });
      },
    });
    return links;
  }

  /** The text of a slide, a header or the like: a line for each paragraph, and for each row of a table. */
  async textOf(path: string): Promise<string> {
    let text = "";
    let isInCell = false;
    await this.visit(path, {
      open(name) {
        isInCell ||= name === "tc";
      },
      close(name, inside) {
        if (name === "t") text += inside;
        else if (name === "p" || name === "br") text += isInCell ? " " : "\n";
        else if (name === "tab") text += " ";
        else if (name === "tr") text += "\n";
        else if (name === "tc") [text, isInCell] = [`${text}| `, false];
      },
    });
    const lines = text.split("\n").map((line) => line.replace(/\| $/, "").trim());
    return lines.filter(Boolean).join("\n");
  }
}

function isXml(path: string): boolean {
  return /\.(xml|rels)$/i.test(path);
}

function localName(name: string): string {
  return name.slice(name.indexOf(":") + 1);
}
