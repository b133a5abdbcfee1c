// Each module in generators/ exports `path`, from the root of the checkout, and `generate(db)`, which gives its text.
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { checkout } from "../test/support/cli.js";

const folder = new URL("generators/", import.meta.url);
const biome = join(checkout, "node_modules/@biomejs/biome/bin/biome");

function asSource(path, text) {
  const input = `// Written by \`npm run generate\`. Do not edit.\n${text}`;
  const options = { input, cwd: checkout, encoding: "utf8" };
  return execFileSync(process.execPath, [biome, "format", `--stdin-file-path=${path}`], options);
}

/** What each generated file must hold for this database, by path. */
export async function generatedFiles(db) {
  const files = {};
  for (const name of readdirSync(folder).filter((name) => name.endsWith(".js"))) {
    const { path, generate } = await import(new URL(name, folder));
    const text = await generate(db);
    files[path] = path.endsWith(".ts") ? asSource(path, text) : text;
  }
  return files;
}
