import { spawnYoke } from "../support/cli.js";
import { createRole } from "../support/database.js";
import { createWorld } from "../support/world.js";
import { openPsql } from "./psql.js";

/** What a script in pages/ gets: a database, psql, a folder to run programs in, and its page's code blocks. */
export async function openPage(t, blocks, project, roleCount = 0) {
  // Roles come first, so that they are dropped after the database.
  const roles = await Promise.all(Array.from({ length: roleCount }, async () => (await createRole(t)).name));
  const world = await createWorld(t);
  const psql = openPsql(t, world.db.url);
  const workspace = project.createWorkspace({ DATABASE_URL: world.db.url });
  const unused = new Set(blocks);

  /** The code of the one block that holds `words`, with made-up values such as hosts replaced by the test's own. */
  function code(words, replacements = {}) {
    const found = blocks.filter((block) => block.code.includes(words));
    if (found.length !== 1) throw new Error(`${found.length} code blocks hold "${words}", and one should`);
    unused.delete(found[0]);
    return Object.entries(replacements).reduce((code, [madeUp, own]) => {
      if (!code.includes(madeUp)) throw new Error(`${found[0].place} no longer holds "${madeUp}"`);
      return code.replaceAll(madeUp, () => own);
    }, found[0].code);
  }

  /** Sets psql variables. */
  const set = (variables) =>
    psql(
      Object.entries(variables)
        .map(([name, value]) => `\\set ${name} '${value}'`)
        .join("\n"),
    );

  return {
    ...workspace,
    world,
    roles,
    psql,
    code,
    set,
    sql: (words, replacements) => psql(code(words, replacements)),
    notRun(words, reason) {
      code(words);
      t.ok(reason, `not run: ${reason}`);
    },
    /** Leaves out every block of one language. */
    noneRun(language, reason) {
      const left = blocks.filter((block) => block.language === language && unused.delete(block));
      t.ok(left.length, `not run: ${reason}`);
    },
    /** A forum with Ada and an agent, which psql knows by the README's names. */
    async forum(options) {
      const forum = await world.forum({ agents: ["support"], ...options });
      const { actor, stint } = forum.user;
      await set({ forum: forum.id, agent: forum.agent.actorId, person: actor.id, author: stint.id });
      return forum;
    },
    /** Runs TypeScript that has a client as `yoke`, and gives what it prints. */
    withClient: (source, options) =>
      workspace.node(
        `import * as library from "yoke-pg";
        const yoke = library.createClient({ databaseUrl: process.env.DATABASE_URL! });
        ${source}
        await yoke.close();`,
        options,
      ),
    /** Starts `yoke worker` on a config file of this text. */
    startWorker(config, env) {
      workspace.write("config.ts", config);
      const options = { cwd: workspace.folder, env: { DATABASE_URL: world.db.url, ...env } };
      return spawnYoke(t, ["worker", "--config", "config.js"], options);
    },
    unused: () => [...unused].map(({ place }) => place),
  };
}
