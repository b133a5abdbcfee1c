// Bundles console/ into dist/console, from where the server sends it.
import { readFileSync } from "node:fs";
import { build } from "esbuild";

const notices = ["preact", "eventsource-parser"].map(
  (name) => `/*! ${name}\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}*/`,
);

await build({
  entryPoints: ["main.tsx", "style.css", "index.html", "icon.svg"].map((name) => `console/${name}`),
  outdir: "dist/console",
  loader: { ".html": "copy", ".svg": "copy" },
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
  footer: { js: notices.join("\n") },
});
