// What a provider is shown for each kind of file that people send.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import iconv from "iconv-lite";
import sharp from "sharp";
import t from "tap";
import { png } from "../blobs/png.js";
import { docx, heic, paragraph, pdf, photo, pptx, table, xlsx } from "./samples.js";
import { createScene } from "./scene.js";
import { zip } from "./zip.js";

t.setTimeout(120_000);
const { show, folder } = await createScene(t);

/** A picture's size, and the strongest colour at its top left, top right and bottom left. */
async function describe({ data }) {
  const { width, height, exif, xmp } = await sharp(data).metadata();
  const pixels = await sharp(data).resize(2, 2, { fit: "fill" }).removeAlpha().raw().toBuffer();
  const colours = [0, 3, 6].map((at) => (pixels[at] > pixels[at + 2] ? "red" : "blue"));
  return { width, height, colours, hasMetadata: Boolean(exif ?? xmp) || data.includes("SecretCam") };
}
const upright = { colours: ["red", "red", "blue"], hasMetadata: false };

t.test("a phone photo is scaled down, turned upright and stripped of its place", async (t) => {
  const original = await photo();
  t.ok(original.length > 4_300_000 && original.includes("SecretCam"));
  const { files } = await show(original, "IMG_1.jpg", "image/jpeg");
  t.same(await Promise.all(files.map(describe)), [{ width: 1500, height: 2000, ...upright }]);
});

t.test("HEIC, and each other format of picture, arrives as an upright JPEG or PNG", async (t) => {
  const small = sharp(await photo(96, 64)).keepMetadata();
  const pictures = { heic, gif: await small.clone().autoOrient().gif().toBuffer() };
  for (const format of ["jpeg", "png", "webp", "tiff"]) pictures[format] = await small.clone()[format]().toBuffer();
  pictures.avif = await small.clone().autoOrient().avif({ effort: 0 }).toBuffer();
  for (const [format, bytes] of Object.entries(pictures)) {
    const { files } = await show(bytes);
    t.same(await Promise.all(files.map(describe)), [{ width: 64, height: 96, ...upright }], format);
  }
});

t.test("a screenshot stays a PNG, and is not touched if it is small", async (t) => {
  t.same((await show(png(800, 600))).files, [{ type: "image/png", data: png(800, 600) }]);
  const [wide] = (await show(png(9000, 900))).files;
  t.match({ ...wide, ...(await describe(wide)) }, { type: "image/png", width: 2000, height: 200 });
});

t.test("a Word document keeps its tables, links, deletions and header", async (t) => {
  const struck = "<w:p><w:r><w:rPr><w:strike/></w:rPr><w:t>10 €</w:t></w:r></w:p>";
  const link = '<w:p><w:hyperlink r:id="terms"><w:r><w:t>Terms</w:t></w:r></w:hyperlink></w:p>';
  const prices = table([
    ["Item", "Size", "Price"],
    ["Crème", "", "4,50"],
  ]);
  const file = docx(paragraph("Fish &amp; &lt;chips&gt;") + struck + link + prices, {
    header: paragraph("Invoice 17"),
    linked: { terms: ["hyperlink", "https://example.com/terms"] },
  });
  t.same((await show(file)).reads?.split(/\n+/), [
    ...["Fish & <chips>", "~~10 €~~", "Terms [https://example.com/terms]"],
    ...["| Item | Size | Price |", "| Crème | | 4,50 |", "## Headers and footers", "Invoice 17"],
  ]);
});

t.test("a spreadsheet shows digits, dates and sheet names as a person sees them", async (t) => {
  const numbers = [
    ["General", "0.30000000000000004", "0.3"],
    [0, "123456789012", "123456789012"],
    [1, "1234567890123456789", "1234567890123456789"],
    ["00000", "123", "00123"],
    [10, "0.155", "15.50%"],
    ["#,##0.00 &quot;€&quot;", "1234.5", '"1,234.50 €"'],
    [14, "45356", "2024-03-05"],
    ["dd/mm/yyyy hh:mm", "45356.604166666664", "05/03/2024 14:30"],
    [46, "1.5", "36:00:00"],
  ];
  const sheets = {
    "Q1 &amp; Q2": numbers.map(([, stored], style) => `<c s="${style}"><v>${stored}</v></c>`),
    Margins: ["<c><v>40</v></c>"],
    Notes: [
      '<c r="A1" t="s"><v>0</v></c><c r="C1" t="s"><v>1</v></c><c r="D1" t="b"><v>1</v></c>',
      '<c t="inlineStr"><is><t>007</t></is></c><c><f>1+1</f><v>2</v></c><c><f>A1</f></c><c t="e"><v>#N/A</v></c>',
    ],
  };
  const strings = ['<r><t>say "</t></r><r><t>hi"_x0021_</t></r>', "<t>東京</t><rPh><t>トウキョウ</t></rPh>"];
  const file = xlsx(sheets, { formats: numbers.map(([format]) => format), strings, hidden: ["Margins"] });
  t.same((await show(file)).reads?.split(/\n+/), [
    ...['Sheets: "Q1 & Q2", "Notes"', '## Sheet "Q1 & Q2"', ...numbers.map(([, , shown]) => shown)],
    ...['## Sheet "Notes"', '"say ""hi""!",,東京,TRUE', "007,2,=A1,#N/A"],
  ]);
  const fromMac = xlsx({ A: ['<c><v>43894</v></c><c s="1"><v>1.5</v></c>'] }, { formats: [14, 46], from1904: true });
  t.equal((await show(fromMac)).reads, '## Sheet "A"\n2024-03-05,36:00:00');
});

t.test("slides come in the order in which they are shown, with their notes", async (t) => {
  const file = pptx([{ body: paragraph("Welcome", "a"), notes: "Smile" }, { body: table([["Q1", "40"]], "a") }]);
  t.equal((await show(file)).reads, "## Slide 1\nWelcome\nNotes: Smile\n\n## Slide 2\nQ1 | 40");
});

t.test("an SVG arrives as text, in which its artwork does not crowd out its words", async (t) => {
  const path = `<path d="M0 0${" l1 1".repeat(50_000)}"/>`;
  const { reads } = await show(
    `<?xml version="1.0"?>\n<svg id="a">${path}<text>Exit</text>${path}</svg>`,
    "a",
    "image/svg+xml",
  );
  t.match(reads, "<text>Exit</text>");
});

t.test("no link or entity in an SVG or a document is followed", async (t) => {
  const fetched = [];
  const server = createServer((request, response) => fetched.push(request.url) && response.end("SECRET"));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => server.close());
  writeFileSync(join(folder, "secret"), "SECRET");
  for (const url of [`http://127.0.0.1:${server.address().port}/`, `file://${folder}/secret`]) {
    const prolog = `<!DOCTYPE a [<!ENTITY outside SYSTEM "${url}">]>`;
    const svg = `${prolog}<svg xmlns="http://www.w3.org/2000/svg"><image href="${url}"/><text>&outside;</text></svg>`;
    const picture =
      '<w:p><w:r><w:pict><v:imagedata xmlns:v="urn:schemas-microsoft-com:vml" r:id="a"/></w:pict></w:r></w:p>';
    for (const [file, expected] of [
      [svg, "&outside;"],
      [gzipSync(svg), "cannot be read"],
      [docx(picture, { linked: { a: ["image", url] } }), "[picture]"],
      [docx(paragraph("&outside;"), { prolog }), /&outside;|damaged/],
    ]) {
      const { text, files } = await show(file, "a", "image/svg+xml");
      t.match(text, expected);
      t.same([text.includes("SECRET"), files], [false, []]);
    }
  }
  t.same(fetched, []);
});

t.test("text is read in each common encoding, and a guess is called one", async (t) => {
  for (const encoding of ["utf8", "utf16le", "utf16be", "utf32le", "utf32be"]) {
    t.equal((await show(iconv.encode("Crème;4,50", encoding, { addBOM: true }))).reads, "Crème;4,50", encoding);
  }
  const rows = "Crème;4,50\n".repeat(5);
  t.equal((await show(`${rows}Tea\0;2`)).reads, `${rows}Tea;2`, "a stray NUL is dropped");
  for (const [encoding, text] of [
    ["windows-1252", "Crème;4,50"],
    ["windows-1252", "It’s “fine” – 12 €"],
    ["utf16le", "Produit;Prix\r\nCrème;4,50"],
    ["macroman", "name,city\rRené,Zürich\rFrançois,Genève"],
    ["windows-1250", "Jméno;Město\nJiří;Plzeň"],
    ["windows-1251", "Имя;Город\nИван;Москва"],
    ["shift_jis", "名前,住所\n田中,東京都"],
    ["gbk", "姓名,地址\n张三,北京市"],
  ]) {
    const { reads } = await show(iconv.encode(text, encoding));
    t.equal(/^\[Its encoding .* guessed .*\]\n(.*)/s.exec(reads)?.[1], text, encoding);
  }
});

t.test("a file is judged by its bytes, whatever its media type or its first letters", async (t) => {
  for (const type of ["image/png", "application/pdf", "application/vnd.ms-excel", "video/mp2t"]) {
    t.equal((await show("let a = 1;", "a.ts", type)).reads, "let a = 1;", type);
  }
  for (const text of ["BMW,2019", "GIFT,10", "MZ,Mozambique", "\x1b[31mERROR\x1b[0m"]) {
    t.equal((await show(text)).reads, text);
  }
  t.match((await show(png(4, 4), "a.txt", "text/plain")).files, [{ type: "image/png" }]);
});

t.test("a PDF goes whole to a model that takes it, and as its text to one that does not", async (t) => {
  const file = pdf(["Total 4,50", "Due in May"]);
  t.same((await show(file)).files, [{ type: "application/pdf", data: file }]);
  const local = await createScene(t, { takesPdf: false });
  t.match((await local.show(file)).text, "## Page 1\nTotal 4,50\n\n## Page 2\nDue in May");
  t.match((await local.show(pdf([""]))).text, "is not shown: no text could be taken from its pages");
});

t.test("a file that cannot be read gets a note that says why", async (t) => {
  const half = (bytes) => bytes.subarray(0, bytes.length / 2);
  const oldOffice = Buffer.concat([Buffer.from("d0cf11e0a1b11ae1", "hex"), Buffer.alloc(504)]);
  for (const [bytes, reason] of [
    [pdf(["Secret"], { isLocked: true }), "it is locked with a password"],
    [Buffer.concat([oldOffice, Buffer.from("EncryptedPackage", "utf16le")]), "it is locked with a password"],
    [oldOffice, "it is in an old Office format"],
    ...[await photo(400, 300), heic, docx(paragraph("Hi")), pdf(["Hi"])].map((file) => [half(file), "it is damaged"]),
    [zip({ "a.txt": "Hi" }), "it is a ZIP archive"],
    [gzipSync("Hi"), "its format (application/gzip) cannot be read"],
    ["", "it is empty"],
  ]) {
    t.match((await show(bytes, "mine")).text, `[The attached file "mine" is not shown: ${reason}`);
  }
});
