/** What JSON text will cost, which its length does not tell: `[{},{},…]` swells twentyfold when it is parsed. */
export interface JsonShape {
  /** About how many keys and values it has: its opening brackets, commas and colons. */
  values: number;
  depth: number;
  /** The digits that its exponents stand for. PostgreSQL writes them all out. */
  impliedDigits: number;
}

/** The most that V8 spends on a key or a value, apart from its text. */
export const bytesPerValue = 64;

const exponent = /[+-]?(\d*)/y;

/** Takes one pass and builds nothing. Of malformed text, it measures at least the part that a parser would accept. */
export function shapeOf(json: string): JsonShape {
  const shape = { values: 0, depth: 0, impliedDigits: 0 };
  for (let index = 0, depth = 0; index < json.length; index++) {
    switch (json[index]) {
      case '"':
        index = closingQuote(json, index);
        break;
      case "[":
      case "{":
        shape.values++;
        shape.depth = Math.max(shape.depth, ++depth);
        break;
      case "]":
      case "}":
        depth--;
        break;
      case ",":
      case ":":
        shape.values++;
        break;
      case "e":
      case "E":
        exponent.lastIndex = index + 1;
        if (/\d/.test(json[index - 1] ?? "")) shape.impliedDigits += Number(exponent.exec(json)?.[1]);
    }
  }
  return shape;
}

function closingQuote(json: string, opening: number): number {
  for (let quote = json.indexOf('"', opening + 1); quote >= 0; quote = json.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (json[quote - backslashes - 1] === "\\") backslashes++;
    if (backslashes % 2 === 0) return quote;
  }
  return json.length;
}
