// Rewrites the first migration from sql/. Only for a schema that no release has shipped.
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";

const root = new URL("../", import.meta.url);

function expand(path) {
  const text = readFileSync(new URL(`sql/${path}`, root), "utf8");
  return text.replace(/^--!include (\S+)$/gm, (_, included) => `-- ${included}\n${expand(included)}`);
}

const body = `${expand("schema.sql").trim()}\n`;
const hash = createHash("sha1").update(body).digest("hex");
const header = `--! Previous: -\n--! Hash: sha1:${hash}\n--! Message: Baseline\n\n`;
writeFileSync(new URL("migrations/committed/000001-baseline.sql", root), header + body);
