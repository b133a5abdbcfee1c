import t from "tap";
import { z } from "zod";
import { excerpt } from "../../dist/actors/turn/tools/excerpt.js";
import { plainText } from "../../dist/cli/terminal-text.js";
import { loggable } from "../../dist/core/log.js";
import { toModelError } from "../../dist/core/model-failure.js";
import { demoModel } from "../../dist/models/demo.js";
import { text } from "../support/messages.js";
import { outcome, plan } from "./one-call.js";

const of = (v, more) => ({ type: "object", properties: { v }, ...more });
const nested = (depth) => (depth === 0 ? 1 : { v: nested(depth - 1) });
const [slowPattern, nearMiss] = [/^(a+)+$/, `${"a".repeat(29)}!`];

/** Counts the processor's time, which a busy machine does not stretch. */
async function quickly(t, work) {
  const before = process.cpuUsage();
  const result = await work();
  const { user, system } = process.cpuUsage(before);
  t.ok(user + system < 1_500_000, `it took ${Math.round((user + system) / 1000)} ms`);
  return result;
}

t.test("a URL with a space in it gets an error result at once", async (t) => {
  const v = "https://acmecustomerfiles.blob.core.windows.net/docs/my file.pdf";
  const schema = of({ type: "string", format: "url" });
  t.match(await quickly(t, () => outcome(schema, { v })), /input\/v: must match format "url"/);
  t.ok((await outcome(schema, { v: v.replace(" ", "%20") })).v);
});

t.test("a check that would run for a long time is stopped, and the schema still works afterwards", async (t) => {
  const slowText = z.string().regex(slowPattern);
  const cases = {
    pattern: [of({ type: "string", pattern: slowPattern.source }), { v: nearMiss }],
    "property names": [{ patternProperties: { [slowPattern.source]: {} } }, { [nearMiss]: 1 }],
    anyOf: [{ type: "object", anyOf: [of({ $ref: "#" }), of({ $ref: "#" }), of({ type: "string" })] }, nested(30)],
    "zod pattern": [z.object({ v: slowText }), { v: nearMiss }],
    "zod refinement": [z.object({ v: z.string().refine((v) => slowPattern.test(v)) }), { v: nearMiss }],
    "zod pattern after a wait": [
      z.object({
        v: z
          .string()
          .transform(async (v) => v)
          .pipe(slowText),
      }),
      { v: nearMiss },
    ],
  };
  for (const [name, [schema, input]] of Object.entries(cases)) {
    t.match(await quickly(t, () => outcome(schema, input)), /took too long/, name);
    t.strictSame(await outcome(schema, { v: "aa" }), { v: "aa" }, name);
  }
});

t.test("a long list is checked for repeats in time", async (t) => {
  const v = Array.from({ length: 15_000 }, (_, id) => ({ id }));
  const [{ error }] = await quickly(t, () => plan({ input: of({ type: "array", uniqueItems: true }) }, [{ v }]));
  t.equal(error, undefined);
});

t.test("one tenant's slow checks leave room for another's", async (t) => {
  const tool = { input: of({ type: "string", pattern: slowPattern.source }) };
  let checked = 0;
  const counting = { input: z.object({ v: z.string().refine((v) => ++checked && slowPattern.test(v)) }) };
  const slow = plan(counting, Array(3).fill({ v: nearMiss }), "slow");
  await new Promise(setImmediate);
  const afterFirst = checked;
  t.match(await plan(tool, [{ v: "a" }], "other"), [{ error: undefined }]);
  t.equal(checked, afterFirst, "the other tenant did not wait for them");
  t.match(await slow, Array(3).fill({ error: /took too long/ }));
  t.ok(checked >= afterFirst + 2, "the second and third came later");
});

t.test("hostile text does not hold up the worker's own patterns", async (t) => {
  const query = `${"z".repeat(100_000)} ${Array.from({ length: 1000 }, (_, n) => `語${n}`).join(" ")}`;
  t.equal((await quickly(t, () => excerpt("語文 ".repeat(150_000), query, 800))).length, 801);
  t.equal(
    await quickly(t, () => plainText(`\x1b[31mred\x1b]0;title\x07\x1b[${"#;".repeat(40_000)}`).slice(0, 5)),
    "red[#",
  );
  const message = "input token count ".repeat(25_000);
  t.equal((await quickly(t, () => toModelError({ status: 400, message }))).kind, "permanent");
  const changed = Object.assign(new Error(`${"\n".repeat(60_000)}x`), { message: "changed" });
  t.match(await quickly(t, () => loggable(changed)), { at: /time-limits/ });
  const messages = [{ role: "user", body: text("<message".repeat(30_000)) }];
  t.ok(await quickly(t, () => demoModel({ purpose: "summary", instructions: "", messages })));
});
