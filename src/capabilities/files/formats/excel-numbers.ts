import { format, isDateFormat } from "numfmt";
import type { Archive } from "./archive.js";

/** Gives a stored number as a cell of that style shows it. */
export type ShowNumber = (stored: string, style: number) => string;

const date = "yyyy-mm-dd";
const time = "h:mm:ss";
const each = (ids: number[], pattern: string) => Object.fromEntries(ids.map((id) => [id, pattern]));

/** The formats that a file names by number alone. Excel shows their dates in the reader's order, and these in ISO's. */
const builtIn: Record<string, string> = {
  ...{ 1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00", 48: "##0.0E+0" },
  ...{ 12: "# ?/?", 13: "# ??/??", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 22: `${date} h:mm` },
  ...{ 18: "h:mm AM/PM", 19: "h:mm:ss AM/PM", 20: "h:mm", 45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0" },
  ...each([5, 6, 37, 38, 41, 42], "#,##0;(#,##0)"),
  ...each([7, 8, 39, 40, 43, 44], "#,##0.00;(#,##0.00)"),
  ...each([14, 27, 28, 29, 30, 31, 36, 50, 51, 52, 53, 54, 57, 58], date),
  ...each([21, 32, 33], time),
};
const daysFrom1900To1904 = 1462;

export async function readNumberStyles(
  archive: Archive,
  path: string | undefined,
  countsFrom1904: boolean,
): Promise<ShowNumber> {
  const patterns = new Map(Object.entries(builtIn));
  const styles: (string | undefined)[] = [];
  let list = "";
  if (path !== undefined) {
    await archive.visit(path, {
      open(name, { numFmtId = "", formatCode = "" }) {
        if (/^(numFmts|cellStyleXfs|cellXfs|dxfs)$/.test(name)) list = name;
        if (name === "numFmt" && list === "numFmts") patterns.set(numFmtId, formatCode);
        if (name === "xf" && list === "cellXfs") styles.push(patterns.get(numFmtId));
      },
    });
  }

  return (stored, style) => {
    const pattern = styles[style];
    if (pattern === undefined || isLongInteger(stored) || /^(general|@|)$/i.test(pattern)) return general(stored);
    try {
      // A length of time, such as [h]:mm, has no first day.
      const isShifted = countsFrom1904 && isDateFormat(pattern) && !/\[[hms]+\]/i.test(pattern);
      return format(pattern, Number(stored) + (isShifted ? daysFrom1900To1904 : 0)).trim();
    } catch {
      return general(stored);
    }
  };
}

/** Too long for a double to hold, as an id may be. */
function isLongInteger(stored: string): boolean {
  return /^-?\d{16,}$/.test(stored);
}

/** Excel's 15 digits, which hide the binary fraction in 0.30000000000000004, but never its 1.23457E+11 for an id. */
function general(stored: string): string {
  return isLongInteger(stored) ? stored : String(Number(Number(stored).toPrecision(15)));
}
