// Small files of each format, written out here so that a test can see what is in them.
import { readFileSync } from "node:fs";
import sharp from "sharp";
import { pngOf, uint32 } from "../blobs/png.js";
import { repeated, zip } from "./zip.js";

const schemas = "http://schemas.openxmlformats.org";
const linkTypes = `${schemas}/officeDocument/2006/relationships`;

/** A list of relationships, from ids to `[kind, target]`. */
function links(byId) {
  const each = Object.entries(byId).map(([id, [kind, target]]) => {
    const mode = /^\w+:/.test(target) ? ' TargetMode="External"' : "";
    return `<Relationship Id="${id}" Type="${linkTypes}/${kind}" Target="${target}"${mode}/>`;
  });
  return `<Relationships xmlns="${schemas}/package/2006/relationships">${each.join("")}</Relationships>`;
}

export const paragraph = (text, as = "w") => `<${as}:p><${as}:r><${as}:t>${text}</${as}:t></${as}:r></${as}:p>`;

export function table(rows, as = "w") {
  const row = (cells) =>
    `<${as}:tr>${cells.map((cell) => `<${as}:tc>${paragraph(cell, as)}</${as}:tc>`).join("")}</${as}:tr>`;
  return `<${as}:tbl>${rows.map(row).join("")}</${as}:tbl>`;
}

export function docx(body, { header = "", linked = {}, prolog = "" } = {}) {
  const names = `xmlns:w="${schemas}/wordprocessingml/2006/main" xmlns:r="${linkTypes}"`;
  return zip({
    "word/document.xml": `${prolog}<w:document ${names}><w:body>${body}</w:body></w:document>`,
    "word/_rels/document.xml.rels": links(linked),
    "word/header1.xml": `<w:hdr ${names}>${header}</w:hdr>`,
  });
}

/** `sheets` maps names to rows of `<c>` elements. Style n has `formats[n]`: a built-in number, or a pattern. */
export function xlsx(sheets, { formats = [0], strings = [], hidden = [], from1904 = false } = {}) {
  const names = Object.keys(sheets);
  const sheetTag = (name, at) =>
    `<sheet name="${name}" r:id="s${at}"${hidden.includes(name) ? ' state="hidden"' : ""}/>`;
  const sheetXml = (rows) =>
    `<worksheet><sheetData>${rows.map((row) => `<row>${row}</row>`).join("")}</sheetData></worksheet>`;
  const idOf = (format, at) => (typeof format === "number" ? format : 164 + at);
  const custom = formats.map((format, at) => `<numFmt numFmtId="${164 + at}" formatCode="${format}"/>`);
  const styles = formats.map((format, at) => `<xf numFmtId="${idOf(format, at)}"/>`);
  return zip({
    "xl/workbook.xml": `<workbook><workbookPr date1904="${from1904}"/>${names.map(sheetTag).join("")}</workbook>`,
    "xl/_rels/workbook.xml.rels": links({
      ...Object.fromEntries(names.map((_, at) => [`s${at}`, ["worksheet", `/xl/worksheets/${at}.xml`]])),
      ...{ styles: ["styles", "styles.xml"], strings: ["sharedStrings", "sharedStrings.xml"] },
    }),
    "xl/styles.xml": `<styleSheet><numFmts>${custom.join("")}</numFmts><cellStyleXfs><xf numFmtId="9"/></cellStyleXfs>
      <cellXfs>${styles.join("")}</cellXfs></styleSheet>`,
    "xl/sharedStrings.xml": `<sst>${strings.map((runs) => `<si>${runs}</si>`).join("")}</sst>`,
    ...Object.fromEntries(names.map((name, at) => [`xl/worksheets/${at}.xml`, sheetXml(sheets[name])])),
  });
}

/** The slides' files are numbered backwards, as after someone has moved them. */
export function pptx(slides) {
  const parts = slides.map(({ body, notes = "" }, at) => ({ body, notes, file: `${slides.length - at}.xml` }));
  const order = parts.map(({ file }, at) => `<p:sldId id="${256 + at}" r:id="${file}"/>`);
  return zip({
    "ppt/presentation.xml": `<p:presentation><p:sldIdLst>${order.join("")}</p:sldIdLst></p:presentation>`,
    "ppt/_rels/presentation.xml.rels": links(
      Object.fromEntries(parts.toReversed().map(({ file }) => [file, ["slide", `slides/${file}`]])),
    ),
    ...Object.fromEntries(
      parts.flatMap(({ body, notes, file }) => [
        [`ppt/slides/${file}`, `<p:sld>${body}</p:sld>`],
        [`ppt/slides/_rels/${file}.rels`, links({ notes: ["notesSlide", `../notesSlides/${file}`] })],
        [`ppt/notesSlides/${file}`, `<p:notes>${paragraph(notes, "a")}</p:notes>`],
      ]),
    ),
  });
}

/** A page for each text. A locked one has a password that nobody knows. */
export function pdf(pages, { isLocked = false } = {}) {
  const objects = [
    "<< /Type /Catalog /Pages 2 0 R >>",
    `<< /Type /Pages /Count ${pages.length} /Kids [${pages.map((_, at) => `${4 + 2 * at} 0 R`).join(" ")}] >>`,
    "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ...pages.flatMap((text, at) => {
      const content = `BT /F 9 Tf 20 770 Td 10 TL ${text.replace(/.+/g, "($&) '")} ET`;
      return [
        `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources << /Font << /F 3 0 R >> >>
          /Contents ${5 + 2 * at} 0 R >>`,
        `<< /Length ${content.length} >>\nstream\n${content}\nendstream`,
      ];
    }),
  ];
  let file = "%PDF-1.4\n";
  let places = "0000000000 65535 f \n";
  for (const [at, object] of objects.entries()) {
    places += `${String(file.length).padStart(10, "0")} 00000 n \n`;
    file += `${at + 1} 0 obj\n${object}\nendobj\n`;
  }
  const key = `<${"ab".repeat(32)}>`;
  const lock = isLocked
    ? `/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O ${key} /U ${key} >> /ID [${key} ${key}]`
    : "";
  const trailer = `trailer\n<< /Size ${objects.length + 1} /Root 1 0 R ${lock} >>\nstartxref\n${file.length}\n%%EOF\n`;
  return Buffer.from(`${file}xref\n0 ${objects.length + 1}\n${places}${trailer}`, "latin1");
}

/**
 * As a phone that is held upright stores it: on its side, with a tag that says so, and with the place. Upright, it is
 * red above and blue below. Its grain makes it as large as a real one.
 */
export function photo(width = 4032, height = 3024) {
  const pixels = Buffer.alloc(width * height * 3);
  for (let at = 0, seed = 1; at < pixels.length; at += 3) {
    seed = (Math.imul(seed, 1664525) + 1013904223) | 0;
    pixels.fill(seed >>> 27, at, at + 3);
    pixels[at + ((at / 3) % width < width / 2 ? 0 : 2)] += 200;
  }
  return sharp(pixels, { raw: { width, height, channels: 3 } })
    .withExif({ IFD0: { Make: "SecretCam" }, IFD3: { GPSLatitudeRef: "N", GPSLatitude: "51/1 30/1 0/1" } })
    .withMetadata({ orientation: 6 })
    .jpeg({ quality: 96 })
    .toBuffer();
}

/** The same, 96 by 64 pixels, drawn with Pillow and saved by pillow-heif. No package here can write the format. */
export const heic = readFileSync(new URL("sideways.heic", import.meta.url));

/** It takes a thousandth of what it unpacks to. */
export const zipBomb = (mebibytes, statedBytes) => zip({ "word/document.xml": repeated(" ", mebibytes, statedBytes) });

/** Within every stated limit, but with so many cells to go through that it takes many seconds. */
export function slowWorkbook() {
  const sheet = repeated("<c><v>1</v></c> ", 100);
  const sheets = '<sheet name="A" r:id="a"/>'.repeat(50);
  return zip({
    "xl/workbook.xml": `<workbook>${sheets}</workbook>`,
    "xl/_rels/workbook.xml.rels": links({ a: ["worksheet", "a.xml"] }),
    "xl/a.xml": sheet,
  });
}

/** A black square with all its pixels, which take a thousandth of their size in the file. */
export function hugePng(side, { isInterlaced = false } = {}) {
  const { packed, size } = repeated("\0", Math.ceil(((side + 2) * side) / 2 ** 20));
  const header = Buffer.concat([uint32(side), uint32(side), Buffer.from([8, 0, 0, 0, Number(isInterlaced)])]);
  const checksum = uint32((size % 65_521) * 65_536 + 1);
  return pngOf(header, Buffer.concat([Buffer.from([0x78, 0x9c]), packed, checksum]));
}
