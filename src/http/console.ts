import { readFile } from "node:fs/promises";
import type { App } from "./app.js";

const files = {
  "index.html": "text/html",
  "main.js": "text/javascript",
  "style.css": "text/css",
  "icon.svg": "image/svg+xml",
};

const policy = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self' blob:",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join("; ");

/** The console's own files hold no data, so they need no credential. Redirects are relative, for a proxy's prefix. */
export function mountConsole(app: App): void {
  for (const path of ["/", "/console"]) app.get(path, (context) => context.redirect("console/"));
  for (const [name, type] of Object.entries(files)) {
    app.get(`/console/${name.replace("index.html", "")}`, async (context) =>
      context.body(await readFile(new URL(`../console/${name}`, import.meta.url), "utf8"), 200, {
        "Content-Type": `${type}; charset=utf-8`,
        "Content-Security-Policy": policy,
        "Cache-Control": "no-cache",
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
      }),
    );
  }
}
