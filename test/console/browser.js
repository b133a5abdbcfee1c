import { chromium } from "playwright-core";

/** A Chromium that can reach nothing but loopback. */
export async function launchBrowser(t, executablePath) {
  const browser = await chromium.launch({
    executablePath,
    args: [
      "--disable-background-networking",
      "--disable-component-update",
      "--no-proxy-server",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
  t.teardown(() => browser.close());
  return browser;
}

/** A tab of its own. `faults` gathers uncaught errors, dialogs, policy violations and requests to other origins. */
export async function openTab(t, browser, url, options) {
  const page = await browser.newPage(options);
  t.teardown(() => page.close());
  page.setDefaultTimeout(20_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`));
  page.on("console", (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on("request", (sent) => new URL(sent.url()).origin === new URL(url).origin || faults.push(sent.url()));
  await page.goto(url);
  return { page, faults };
}
