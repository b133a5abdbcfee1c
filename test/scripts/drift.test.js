import { join, relative } from "node:path";
import t from "tap";
import ts from "typescript";
import { generatedFiles } from "../../scripts/generated-files.js";
import { checkout } from "../support/cli.js";
import { createDatabase } from "../support/database.js";

const parsed = new Map();

/** The compiler's errors in `root`, with `files` (path to text) in place of the checkout's. */
function compile(root, files) {
  const { config } = ts.readConfigFile(join(checkout, "tsconfig.json"), ts.sys.readFile);
  const { options } = ts.parseJsonConfigFileContent(config, ts.sys, checkout);
  const host = { ...ts.createCompilerHost(options), getCurrentDirectory: () => checkout };
  host.getSourceFile = (path, version) => {
    const text = files[relative(checkout, path)] ?? ts.sys.readFile(path);
    if (parsed.get(path)?.text !== text) parsed.set(path, ts.createSourceFile(path, text, version));
    return parsed.get(path);
  };
  const program = ts.createProgram([join(checkout, root)], options, host);
  return program.getSemanticDiagnostics(program.getSourceFile(join(checkout, root))).map((error) => ({
    line: error.file.text.split("\n")[error.file.getLineAndCharacterOfPosition(error.start).line].trim(),
    message: ts.flattenDiagnosticMessageText(error.messageText, "\n"),
  }));
}

t.test("a wrong call does not compile, and a right one does", async (t) => {
  const right = [
    'const turn: Turn = await kernel.one("turn_get", { turnId: id });',
    'const turns: Turn[] = await kernel.many("turn_list", { maxRows: undefined });',
    'const fired: boolean | null = await call(db, "yoke_private.schedules_fire");',
    'const added: Date | null = await call(db, "yoke_private.follow_up_add", followUp);',
    'await call(db, "yoke.conversation_create", { tenantId: id, metadata: { any: ["value"] } });',
    'const fence: Composites["usage_change"]["fence"] = 1;',
  ];
  const wrong = [
    'await kernel.one("turn_gett", { turnId: id });',
    'await kernel.one("turn_get", { id });',
    'await kernel.one("turn_get", {});',
    'await kernel.one("turn_get");',
    'await kernel.one("turn_get", { turnId: 1 });',
    'await kernel.one("turn_get", { turnId: undefined });',
    'await kernel.one("turn_get", { turnId: id, tenantId: id });',
    'await kernel.many("turn_list", misspelt);',
    'await kernel.many("turn_list", { ...misspelt });',
    'await kernel.many("agent_pause", { conversationId: id, actorId: id });',
    'await kernel.run("stream_unsubscribe", { name: id });',
    'await new Kernel(db, {}).one("turn_get", { turnId: id });',
    'const message: Message = await kernel.one("turn_get", { turnId: id });',
    'await call(db, "yoke_private.no_such_function");',
    'await call(db, "yoke_private.follow_up_add");',
    'await call(db, "yoke_private.follow_up_add", { callId: id });',
    'await call(db, "yoke_private.follow_up_add", { ...followUp, prompt: 1 });',
    'await call(db, "yoke_private.schedules_fire", { id });',
    'const text: string | null = await call(db, "yoke_private.schedules_fire");',
    'type Lacking = Narrowed<"yoke_private.deliveries_claim", { more: boolean }>;',
  ];
  const source = `import { Kernel } from "./client/kernel.js";
    import type { Message, Turn } from "./core/records.js";
    import { call } from "./db/call.js";
    import type { Composites } from "./db/generated/composites.js";
    import type { Narrowed } from "./db/narrowed.js";
    declare const db: Parameters<typeof call>[0], kernel: Kernel, id: string;
    const misspelt = { conversationId: id, maxRow: 1 };
    const followUp = { callId: id, prompt: "", runAt: new Date(), delay: null };
    ${[...right, ...wrong].join("\n")}`;
  const errors = compile("src/probe.ts", { "src/probe.ts": source });
  t.same([...new Set(errors.map(({ line }) => line))], wrong);
});

t.test("a column that changes without its record does not compile", async (t) => {
  const db = await createDatabase(t);
  t.same(compile("src/db/records.ts", {}), []);
  const changes = {
    colour: "alter table yoke.branches add column colour text",
    height: "alter table yoke.blobs drop column height cascade",
    stepCount: "alter view yoke.turns rename column steps to step_count",
    width: "alter table yoke.blobs alter column width type text",
    filename: "alter table yoke.blobs alter column filename type jsonb using to_jsonb(filename)",
    mimeType: "alter table yoke.blobs alter column mime_type drop not null",
    durationMs: "alter table yoke.blobs alter column duration_ms set not null",
  };
  for (const [field, statement] of Object.entries(changes)) {
    const changed = await db.connect();
    await changed.query(`begin; ${statement}`);
    const files = await generatedFiles({ query: async (...args) => (await changed.query(...args)).rows });
    await changed.query("rollback");
    const messages = compile("src/db/records.ts", files).map(({ message }) => message);
    t.match(messages.join("\n"), new RegExp(`[.']${field}'`), statement);
  }
});
