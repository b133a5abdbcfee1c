import t from "tap";
import { z } from "zod";
import { ModelError } from "../../dist/index.js";
import { program } from "../support/programs.js";
import { serve } from "../support/server.js";
import { until } from "../support/until.js";
import { call, createWorld, lastText, latch, text } from "../support/world.js";
import { launchBrowser, openTab } from "./browser.js";

const chromium = program("chromium");

await t.test("the console's actions in Chromium", { skip: chromium.skip }, async (t) => {
  const world = await createWorld(t);
  const browser = await launchBrowser(t, chromium.path);
  const input = z.object({ order: z.number(), to: z.string().optional(), amount: z.number().default(9999) });
  /** A post is the input of a call, or says what to do. */
  async function model(request) {
    const said = lastText(request);
    if (said === "fail") throw new ModelError("permanent", "out of tea");
    if (said === "hang") await latch();
    return said.startsWith("{") ? { parts: [call("refund", said)] } : text("Done.");
  }
  const refund = { description: "", input, approval: true };
  await world.worker({ agents: { agent: { model, tools: ["refund"] } }, tools: { refund } });

  /** A tenant of its own, with a tab. `posts` are the requests that acted. */
  async function open(t) {
    const tenantId = crypto.randomUUID();
    const server = await serve(t, world, { tenantId });
    const { page } = await openTab(t, browser, `${server.url}/#tenant=${tenantId}&key=${server.key}`);
    page.setDefaultTimeout(10_000);
    await page.getByRole("button", { name: "Sign out" }).waitFor();
    const posts = [];
    page.on("request", (sent) => sent.method() === "POST" && posts.push(sent.url().split("/").slice(-2).join("/")));
    const refresh = () => page.evaluate(() => dispatchEvent(new Event("refresh")));
    const buttons = (name) => page.getByRole("button", { name, exact: true });
    return {
      ...{ page, posts, buttons, refresh },
      go: (place) => page.goto(`${server.url}/console/#/${place}`).then(refresh),
      async turn(words, status = "waiting") {
        const forum = await world.forum({ tenantId });
        await forum.say(words);
        await forum.turnWith(status);
        const [approval] = await forum.tenant.tools.listApprovals({ conversationId: forum.id });
        return { ...forum, approval };
      },
      /** Rests the pointer on the first such button, and gives a function that clicks there. */
      async pointAt(name, count = 1) {
        await until(async () => (await buttons(name).count()) === count);
        await buttons(name).first().hover();
        return async (clickCount = 1) => {
          await page.mouse.down({ clickCount });
          await page.mouse.up({ clickCount });
        };
      },
    };
  }

  await t.test("a double click on Approve decides one call, and the other stays where it is", async (t) => {
    const { page, posts, buttons, go, turn, pointAt } = await open(t);
    await turn('{"order":1}');
    const top = await turn('{"order":2}');
    await go("approvals");
    const click = await pointAt("Approve", 2);
    const place = await buttons("Approve").last().boundingBox();
    await click();
    await page.getByRole("link", { name: "Approvals 1" }).waitFor();
    t.same(await buttons("Approve").boundingBox(), place);
    await click(2);
    await click();
    await page.getByText("by console").waitFor();
    t.same(posts, [`${top.approval.id}/approve`]);
  });

  await t.test("a call that arrives does not come under the pointer", async (t) => {
    const { page, posts, go, turn, pointAt, refresh } = await open(t);
    const read = await turn('{"order":1}');
    await go("approvals");
    const click = await pointAt("Approve");
    await turn('{"order":2}');
    await refresh();
    await page.getByText('"order":2').waitFor();
    await click();
    await page.getByText("by console").waitFor();
    t.same(posts, [`${read.approval.id}/approve`]);
  });

  await t.test("a Retry that has slid under the pointer does nothing until it is clicked again", async (t) => {
    const { page, posts, buttons, go, turn, pointAt, refresh } = await open(t);
    await turn("fail", "failed");
    await go("operations");
    await page.getByText("listening").waitFor();
    await page.getByText("Up to date").nth(2).waitFor();
    const click = await pointAt("Retry");
    const [{ id }] = await (await turn("fail", "failed")).turns();
    await refresh();
    await buttons("Retry").nth(1).waitFor();
    await click();
    await page.getByRole("alert").getByText("moved under the pointer").waitFor();
    t.same(posts, []);
    await click();
    await until(() => posts.length > 0);
    t.same(posts, [`${id}/retry`]);
  });

  await t.test("a double click on Cancel or Branch acts once", async (t) => {
    const { page, posts, buttons, go, turn, pointAt } = await open(t);
    const { id, turns } = await turn("hang", "running");
    await go(`conversations/${id}`);
    const cancel = await pointAt("Cancel");
    await cancel();
    await buttons("Retry").waitFor();
    await cancel(2);
    // Two clicks in one task, before the page can draw the first.
    await buttons("Branch").evaluate((button) => [button.click(), button.click()]);
    await page.getByRole("combobox", { name: "Branch" }).waitFor();
    const branch = await pointAt("Branch");
    await branch(2);
    await page.evaluate(() => fetch("icon.svg"));
    t.same(posts, [`${(await turns())[0].id}/cancel`, `${id}/branches`]);
  });

  await t.test("denying a call that someone has just approved leaves a message that stays", async (t) => {
    const { page, buttons, go, turn } = await open(t);
    const { tenant, approval } = await turn('{"order":1}');
    await go("approvals");
    await page.route("**/deny", async (route) => {
      await tenant.tools.approve(approval.id, { decidedBy: "Grace" });
      await route.continue();
    });
    await buttons("Deny").click();
    await page.getByText("by Grace").waitFor();
    await page.getByRole("link", { name: "Operations" }).click();
    t.match(await page.getByRole("alert").textContent(), /Deny refund failed\. .* is already approved/);
    await buttons("Dismiss").click();
    await page.getByRole("alert").waitFor({ state: "detached" });
  });

  await t.test("both pages show the input that will run, with every digit and character", async (t) => {
    const { page, go, turn } = await open(t);
    const { id } = await turn('{"order":9007199254740993,"to":"a\u3164\ufe0f\u00a0b"}');
    for (const place of ["approvals", `conversations/${id}`]) {
      await go(place);
      const shown = await page.locator(place === "approvals" ? "article pre" : ".call pre").textContent();
      const expected = '{"to":"a\\u{3164}\\u{fe0f}\\u{a0}b","order":9007199254740993,"amount":9999}';
      t.equal(shown.replace(/[ \n]/g, ""), expected);
    }
  });
});
