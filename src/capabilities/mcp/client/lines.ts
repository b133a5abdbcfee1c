import { maxMessageBytes } from "./wire.js";

const edgeBytes = 100;
/** Servers write an answer's id either before its result or after it. */
const idAtStart = /^\s*\{\s*(?:"jsonrpc":\s*"2\.0",\s*)?"id":\s*(\d+)/;
const idAtEnd = /"id":\s*(\d+)\s*(?:,\s*"jsonrpc":\s*"2\.0"\s*)?\}\s*$/;

/** Cuts a stream into messages. Of one that is too large it keeps only the edges, to say whose answer it was. */
export function lineReader(onLine: (line: string) => void, onTooLarge: (id: number) => void): (chunk: Buffer) => void {
  let pieces: Buffer[] = [];
  let bytes = 0;

  function add(piece: Buffer): void {
    pieces.push(piece);
    bytes += piece.length;
    if (bytes <= maxMessageBytes) return;
    const held = Buffer.concat(pieces);
    pieces = [Buffer.concat([held.subarray(0, edgeBytes), held.subarray(-edgeBytes)])];
  }

  function finish(): void {
    const [line, isWhole] = [Buffer.concat(pieces).toString(), bytes <= maxMessageBytes];
    [pieces, bytes] = [[], 0];
    const id = isWhole ? undefined : (idAtStart.exec(line) ?? idAtEnd.exec(line))?.[1];
    if (isWhole) onLine(line);
    else if (id) onTooLarge(Number(id));
  }

  return (chunk) => {
    let start = 0;
    for (let end = chunk.indexOf("\n"); end >= 0; end = chunk.indexOf("\n", start)) {
      add(chunk.subarray(start, end));
      finish();
      start = end + 1;
    }
    add(chunk.subarray(start));
  };
}
