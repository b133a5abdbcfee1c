import { readFileSync } from "node:fs";
import t from "tap";
import { ModelError } from "../../dist/index.js";
import { png } from "../blobs/png.js";
import { createFolder, spawnYoke } from "../support/cli.js";
import { program } from "../support/programs.js";
import { serve } from "../support/server.js";
import { until } from "../support/until.js";
import { call, createWorld, echo, latch, text } from "../support/world.js";
import { launchBrowser, openTab } from "./browser.js";

const chromium = program("chromium");

await t.test("the console in Chromium", { skip: chromium.skip }, async (t) => {
  const world = await createWorld(t);
  const env = { YOKE_STORAGE_DIR: createFolder(t) };
  const server = await serve(t, world, { env });
  const browser = await launchBrowser(t, chromium.path);

  /** The model's next steps. Without one, it echoes. */
  const steps = [];
  const refunds = [];
  const refund = {
    description: "Refund",
    input: { type: "object" },
    approval: true,
    execute: (input) => refunds.push(input),
  };
  const model = (request) => (steps.shift() ?? echo)(request);
  await world.worker({ agents: { agent: { model, tools: ["refund"] } }, tools: { refund } }, { env });

  async function open(t, place, options) {
    const { page, faults } = await openTab(t, browser, `${server.url}/#tenant=acme&key=${server.key}`, options);
    await page.getByRole("button", { name: "Sign out" }).waitFor();
    await page.goto(`${server.url}/console/#/${place}`);
    return { page, faults, ...controls(page) };
  }

  await t.test("a post's reply streams in, and links to its source", async (t) => {
    const { id } = await world.forum();
    const { page, faults, forum, monologue, button, say } = await open(t, `conversations/${id}`);
    const [half, rest] = [latch(), latch()];
    steps.push(async ({ onText }) => {
      onText("Tea is ");
      await half;
      onText("at four");
      await rest;
      return { ...text("Tea is at four."), usage: { inputTokens: 70, outputTokens: 9 } };
    });
    await say("When is tea?");
    await forum.locator(".draft", { hasText: "Tea is" }).waitFor();
    half.resolve();
    await forum.locator(".draft", { hasText: "Tea is at four" }).waitFor();
    rest.resolve();
    await button("Source").click();
    t.same(await forum.locator(".text").allTextContents(), ["When is tea?", "Tea is at four."]);
    t.match(await monologue.locator(":focus").textContent(), /70 tokens in, 9 out · \d.*s.*Tea is at four\./);
    t.equal(await page.getByLabel("Message").inputValue(), "");
    t.same(faults, []);
  });

  await t.test("a call is denied in its monologue, and approved on the approvals page", async (t) => {
    const { id, say } = await world.forum();
    const { page, monologue, button } = await open(t, `conversations/${id}`);
    const refunding = (amount) => () => ({ parts: [call("refund", { amount, to: "a\u202Eb" }, `c${amount}`)] });
    steps.push(refunding(900), refunding(7), () => text("Refunded."));
    await say("My money, please");
    await page.getByLabel("Reason").fill("Too much");
    t.match(await monologue.textContent(), "a\\u{202e}b", "a character that reorders text is spelled out");
    await button("Deny").click();
    await monologue.locator(".result", { hasText: "Too much" }).waitFor();
    await page.getByRole("link", { name: "Approvals 1" }).click();
    await page.getByRole("heading", { name: "Decided" }).waitFor();
    const approve = page
      .getByRole("article")
      .filter({ hasText: '"amount":7' })
      .getByRole("button", { name: "Approve" });
    await approve.waitFor();
    t.same(refunds, []);
    await approve.click();
    await page.getByText("Nothing is waiting").waitFor();
    await world.settled();
    t.match(refunds, [{ amount: 7 }]);
  });

  await t.test("a failed turn is retried from the operations page", async (t) => {
    const { say, turnWith } = await world.forum();
    steps.push(() => Promise.reject(new ModelError("permanent", "out of tea")));
    await say("Hello");
    await turnWith("failed");
    const { page, button } = await open(t, "operations");
    await page.getByText("out of tea").waitFor();
    await page.getByText("listening").waitFor();
    await button("Retry").click();
    await page.getByText("No failed turns").waitFor();
    t.match(await turnWith("done"), { steps: 1 });
  });

  await t.test("markup stays text, and an attached SVG is only ever saved", async (t) => {
    const markup = '<img src=x onerror="alert(1)"><script>alert(2)</script> [a](javascript:alert(3))';
    const { id, join } = await world.forum();
    await (await join(markup)).say({ parts: [{ type: "text", text: markup, format: "markdown" }] });
    const { page, faults, forum, monologue, button } = await open(t, `conversations/${id}`);
    await monologue.getByText(`re: ${markup}`).waitFor();
    await forum.getByText(`re: ${markup}`).waitFor();
    t.equal(await page.locator("main :is(img, script, a)").count(), 0);

    const svg = Buffer.from('<svg xmlns="http://www.w3.org/2000/svg"><script>alert(4)</script></svg>');
    await page.locator("input[type=file]").setInputFiles([
      { name: "план.svg", mimeType: "image/svg+xml", buffer: svg },
      { name: "dot.png", mimeType: "image/png", buffer: png(30, 20) },
    ]);
    await button("Send").click();
    t.equal(await forum.getByAltText("dot.png").evaluate((image) => image.decode().then(() => image.naturalWidth)), 30);
    const [saved] = await Promise.all([page.waitForEvent("download"), forum.getByText("план.svg").click()]);
    t.same(readFileSync(await saved.path()), svg);
    t.equal(await forum.locator("img").count(), 1);
    t.same(faults, []);
    await world.settled();
  });

  await t.test("a new conversation is branched by keyboard, at phone width", async (t) => {
    const { page, forum, monologue, say } = await open(t, "conversations/new", {
      viewport: { width: 360, height: 700 },
    });
    async function tabTo(name) {
      await until(async () => {
        await page.keyboard.press("Tab");
        return (await page.evaluate(() => document.activeElement.textContent)).trim() === name;
      });
      await page.keyboard.press("Enter");
    }
    await page.getByLabel("agent", { exact: true }).waitFor();
    await page.getByLabel("Title").fill("Plans");
    await tabTo("Create");
    await say("w".repeat(300));
    await forum.getByText("re: w").waitFor();
    await page.getByRole("heading", { name: "Plans" }).click();
    await tabTo("Branch");
    await page.getByRole("combobox", { name: "Branch" }).waitFor();
    await say("Another way");
    await forum.getByText("Another way").nth(1).waitFor();
    t.equal(await forum.locator(".message").count(), 3, "the main timeline's reply is not on the branch");
    await tabTo("Monologue");
    await monologue.getByText("Another way").nth(1).waitFor();
    t.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  });

  await t.test("a long transcript opens at its end, reaches back, and drops what is erased", async (t) => {
    const { id, say, conversations } = await world.forum({ agents: [] });
    const posts = [];
    for (let line = 1; line <= 105; line++) posts.push(await say(`line ${line}.`));
    const { page, forum, button } = await open(t, `conversations/${id}`);
    await forum.getByText("line 105.").waitFor();
    await until(() => forum.evaluate((log) => log.scrollHeight - log.clientHeight - log.scrollTop < 2));
    await page.getByText("No agent has joined").waitFor();
    await button("Show earlier messages").click();
    await forum.getByText("line 1.").waitFor();
    await conversations.eraseMessage(posts[0].id);
    await forum.getByText("This message was erased.").waitFor();
    t.equal(await forum.locator(".text").count(), 104);
  });

  await t.test("the form signs in, and failures are explained", async (t) => {
    const { keys } = world.yoke.tenant("new/tenant");
    const { id, key } = await keys.create();
    const { page } = await openTab(t, browser, server.url);
    const alert = (hasText) => page.getByRole("alert").filter({ hasText }).first().waitFor();
    await page.getByLabel("Tenant").fill("new/tenant");
    await page.getByLabel("API key").fill("wrong");
    await page.keyboard.press("Enter");
    await alert("unknown, expired or revoked");
    await page.getByLabel("API key").fill(` ${key} `);
    await page.keyboard.press("Enter");
    await page.getByText("No conversations yet").waitFor();
    await page.goto(`${server.url}/console/#/conversations/${id}`);
    await alert("was not found");
    await page.context().setOffline(true);
    await alert("cannot be reached. What you see may be out of date");
    await page.context().setOffline(false);
    await keys.revoke(id);
    await alert("no longer valid");
    t.notMatch(await page.evaluate(() => JSON.stringify(sessionStorage)), key);
  });

  await t.test("yoke dev prints a link that signs in, and its key ends with it", async (t) => {
    const { db, yoke } = await createWorld(t);
    const dev = spawnYoke(t, ["dev"], { env: { DATABASE_URL: db.url } });
    const [, link] = await dev.waitFor(/Console: (\S+)\n/);
    t.match((await fetch(link)).headers.get("content-security-policy"), /^default-src 'none'; script-src 'self';/);
    const { page, faults } = await openTab(t, browser, link);
    const { forum, say } = controls(page);
    await page.getByRole("link", { name: "terminal with demo" }).click();
    await say("What time is it?");
    await forum.getByText("The tool answered").waitFor();
    t.notMatch(page.url(), "key");
    t.same(faults, []);
    dev.child.stdin.end();
    t.equal((await dev.exited).code, 0);
    t.match(await yoke.tenant("dev").keys.list(), [{ revokedAt: Date }]);
  });
});

function controls(page) {
  return {
    forum: page.getByRole("log", { name: "Forum" }),
    monologue: page.getByRole("log", { name: "Monologue" }),
    button: (name) => page.getByRole("button", { name, exact: true }),
    async say(words) {
      await page.getByLabel("Message").fill(words);
      await page.keyboard.press("Enter");
    },
  };
}
