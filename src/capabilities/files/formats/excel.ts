import type { Archive } from "./archive.js";
import { readNumberStyles, type ShowNumber } from "./excel-numbers.js";

const workbook = "xl/workbook.xml";
const mostColumns = 16_384;

/** Each sheet under its name, as CSV of what its cells show. */
export async function readExcel(archive: Archive): Promise<string> {
  const links = await archive.linksOf(workbook);
  const pathOf = (wanted: string) => [...links.values()].find(({ kind }) => kind === wanted)?.path;
  const sheets: { title: string; path: string }[] = [];
  let countsFrom1904 = false;
  await archive.visit(workbook, {
    open(name, { name: title = "", link, state = "visible", date1904 }) {
      if (name === "workbookPr" && date1904) countsFrom1904 = date1904 === "1" || date1904 === "true";
      if (name !== "sheet" || state !== "visible") return;
      sheets.push({ title: JSON.stringify(title), path: links.get(link)?.path ?? "" });
    },
  });
  const strings = await readStrings(archive, pathOf("sharedStrings"));
  const showNumber = await readNumberStyles(archive, pathOf("styles"), countsFrom1904);

  // A long workbook is clipped in its middle, and the model should still know what it holds.
  const sections = sheets.length > 1 ? [`Sheets: ${sheets.map(({ title }) => title).join(", ")}`] : [];
  for (const { title, path } of sheets) {
    sections.push(`## Sheet ${title}\n${await readSheet(archive, path, strings, showNumber)}`);
  }
  return sections.join("\n\n");
}

/** The texts that cells refer to by number. */
async function readStrings(archive: Archive, path: string | undefined): Promise<string[]> {
  const strings: string[] = [];
  if (path === undefined) return strings;
  let runs: string[] = [];
  await archive.visit(path, {
    close(name, text) {
      if (name === "t") runs.push(text);
      // How a Japanese word is pronounced, which the cell does not show.
      if (name === "rPh") runs.pop();
      if (name !== "si") return;
      strings.push(runs.join(""));
      runs = [];
    },
  });
  return strings;
}

async function readSheet(archive: Archive, path: string, strings: string[], showNumber: ShowNumber): Promise<string> {
  const lines: string[] = [];
  let row: string[] = [];
  let cell = { column: -1, type: "n", style: 0, value: "", formula: "" };

  function shown({ type, style, value, formula }: typeof cell): string {
    // A program that writes a formula need not work it out.
    if (value === "") return formula && type === "n" ? `=${formula}` : "";
    if (type === "n") return showNumber(value, style);
    if (type === "b") return value === "1" ? "TRUE" : "FALSE";
    return unescaped(type === "s" ? (strings[Number(value)] ?? "") : value);
  }

  await archive.visit(path, {
    open(name, { r, t = "n", s }) {
      if (name === "row") [row, cell.column] = [[], -1];
      if (name !== "c") return;
      cell = { column: r ? columnOf(r) : cell.column + 1, type: t, style: Number(s ?? 0), value: "", formula: "" };
    },
    close(name, text) {
      if (name === "v" || name === "t") cell.value += text;
      else if (name === "f") cell.formula = text;
      else if (name === "row" && row.length > 0) lines.push(row.join(","));
      else if (name === "c") {
        const field = shown(cell);
        if (field && cell.column < mostColumns) row[cell.column] = csvField(field);
      }
    },
  });
  return lines.join("\n");
}

/** 0 for "A7", and 26 for "AA7". */
function columnOf(address: string): number {
  return [...address.replace(/\d+$/, "")].reduce((sum, letter) => sum * 26 + Number.parseInt(letter, 36) - 9, 0) - 1;
}

/** Excel writes a character that XML cannot hold as `_x000D_`. */
function unescaped(text: string): string {
  return text.replace(/_x([\dA-F]{4})_/g, (_escape, code) => String.fromCharCode(Number.parseInt(code, 16)));
}

function csvField(text: string): string {
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
