// Files that do not state their encoding, and bytes that only look like text.
import { deflateSync } from "node:zlib";
import iconv from "iconv-lite";
import t from "tap";
import { convert } from "../../dist/capabilities/files/formats/index.js";
import { decodeText } from "../../dist/capabilities/files/formats/text.js";

const orders = (name) => `id,name,status\r\n${"7,Smith,shipped\r\n".repeat(20)}8,${name},shipped`;

t.test("where the bytes allow several readings, the model is told why, and is shown the right one", async (t) => {
  for (const [encoding, words] of [
    ["windows-1252", ["Crème", "Müller", "Muñoz", "Ålesund", "Bœuf", "£5", "It’s"]],
    ["windows-1250", ["Łukasz", "Jiří", "Győr"]],
    ["windows-1254", ["Yılmaz", "Şahin"]],
    ["windows-1251", ["Иван"]],
    ["windows-1253", ["Αθήνα"]],
    ["shift_jis", ["東京都"]],
    ["gbk", ["北京市"]],
    ["macroman", ["René"]],
  ]) {
    for (const [word, file] of words.flatMap((word) =>
      [`name;price\n${word};4,50`, orders(word)].map((f) => [word, f]),
    )) {
      const [, notice, text] = /^(\[[^\n]*\])\n(.*)/s.exec((await convert(iconv.encode(file, encoding))).text);
      t.match(notice, "Its encoding is not stated");
      t.ok(text === file || notice.includes(`"${word}"`), `${word} in ${encoding}`, { notice });
    }
  }
});

t.test("a short CSV from a Western spreadsheet is read as it was typed", async (t) => {
  for (const word of ["Crème", "Müller", "Muñoz", "Genève", "Ålesund", "Øre", "Thé", "Bœuf", "Caffè", "£5", "It’s"]) {
    for (const file of [`name;price\n${word};4,50`, orders(word)]) {
      t.equal((await convert(iconv.encode(file, "windows-1252"))).text.replace(/^.*\n/, ""), file);
    }
  }
});

t.test("a long export in English columns is read by its few names in another script", async (t) => {
  for (const [encoding, names] of [
    ["windows-1251", ["Иван", "Москва", "Ольга"]],
    ["windows-1253", ["Γιώργος", "Αθήνα", "Μαρία"]],
    ["gbk", ["张三", "北京市", "咖啡"]],
    ["cp949", ["김민수", "서울", "커피"]],
  ]) {
    const file = [...names, ...names].map(orders).join("\r\n");
    t.equal((await convert(iconv.encode(file, encoding))).text.replace(/^.*\n/, ""), file, encoding);
  }
});

t.test("an accent after 40 MB of ASCII is read", async (t) => {
  const bytes = Buffer.concat([Buffer.alloc(40e6, "abc, "), iconv.encode("Crème", "windows-1252")]);
  t.equal((await decodeText(bytes)).slice(-5), "Crème");
});

t.test("a text whose language is plain to see comes with no other readings", async (t) => {
  const letter = "Спасибо за ваш заказ, мы отправим его завтра из Москвы.";
  t.same(await convert(iconv.encode(letter, "windows-1251")), {
    text: `[Its encoding is not stated, and was guessed to be Windows-1251.]\n${letter}`,
  });
});

t.test("a tiny binary file is not taken for text", async (t) => {
  const numbers = (Type) => Buffer.from(Type.from({ length: 8 }, (_, n) => n + 1).buffer);
  const packed = Array.from({ length: 200 }, (_, n) => deflateSync(Buffer.alloc(10 * n + 9)));
  const read = [];
  for (const bytes of [...[Uint8Array, Uint16Array, Uint32Array, Float32Array].map(numbers), ...packed]) {
    if (!/cannot be read/.test((await convert(bytes)).note)) read.push(bytes.toString("hex"));
  }
  t.same(read, []);
});

t.test("text with a few control characters is still text", async (t) => {
  for (const text of ["8=FIX.4.4\x019=12\x0135=A\x01", "id\x1fname\x1e7\x1fAda", "Page 1\fPage 2\r\n\x1a"]) {
    t.same(await convert(Buffer.from(text)), { text });
  }
});
