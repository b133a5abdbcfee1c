// The folders of src/capabilities, so that adding one edits no list by hand.
import { readdirSync } from "node:fs";

export const path = "src/capabilities/all.ts";

export function generate() {
  const entries = readdirSync(new URL("../../src/capabilities/", import.meta.url), { withFileTypes: true });
  const folders = entries.filter((entry) => entry.isDirectory()).map(({ name }) => name);
  const exportName = (folder) => folder.replace(/-(.)/g, (_, letter) => letter.toUpperCase());
  return folders
    .sort()
    .map((folder) => `export { default as ${exportName(folder)} } from "./${folder}/index.js";`)
    .join("\n");
}
