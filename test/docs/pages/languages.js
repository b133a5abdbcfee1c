import { ModelError } from "../../../dist/index.js";
import { urlWith } from "../../support/database.js";
import { program } from "../../support/programs.js";
import { afterTools, lastOf } from "../../support/scenario.js";
import { call, text } from "../../support/world.js";

/** Speaks twice in a turn, so that a program that stops at the first reply is caught. */
async function model(request) {
  if (afterTools(request)) return text("Found it.");
  if (lastOf(request) === "Fail") throw new ModelError("permanent", "out of order");
  return { parts: [{ type: "text", text: `Looking for ${lastOf(request)}` }, call("look")] };
}

export default async function (t, { world, sql, code, write, exec }) {
  const { db } = world;
  await sql("create table questions");
  const { agents, conversations } = world.yoke.tenant("acme");
  const agent = await agents.create("support", {});
  await world.worker({
    agents: { support: { model, tools: ["look"] } },
    tools: { look: { description: "Looks", input: { type: "object" }, execute: () => "here" } },
  });

  const [python, go, driver] = ["python", "go", "go-pq"].map(program);
  const [sqlFile, pythonFile, goFile] = [
    write("ask.sql", code("ON_ERROR_STOP")),
    write("ask.py", code("import psycopg")),
    write("ask.go", code("package main")),
  ];
  const programs = {
    psql: {
      ask(ticket, question) {
        const variables = ["VERBOSITY=verbose", `ticket=${ticket}`, `question=${question}`];
        return exec("psql", [db.url, "-XqAt", ...variables.flatMap((value) => ["-v", value]), "-f", sqlFile]);
      },
    },
    Python: { skip: python.skip, ask: (...args) => exec(python.path, [pythonFile, ...args]) },
    Go: {
      skip: go.skip || driver.skip,
      build: () => exec(go.path, ["build", goFile], { GO111MODULE: "off", GOPATH: driver.path, CGO_ENABLED: "0" }),
      ask: (...args) => exec("./ask", args, { DATABASE_URL: urlWith(db.url, { search: "sslmode=disable" }) }),
    },
  };

  for (const [name, { skip, build, ask }] of Object.entries(programs)) {
    await t.test(`the ${name} program prints a whole turn, and reports what goes wrong`, { skip }, async (t) => {
      await build?.();
      t.equal(await ask(name, `Zoë's "parcel"`), `Looking for Zoë's "parcel"\nFound it.\n`);
      t.equal(await ask(name, "more"), "Looking for more\nFound it.\n", "a second question gets only its own answer");
      await t.rejects(ask(name, "Fail"), { stderr: /turn failed: .*out of order/ });
      await t.rejects(ask("x".repeat(300), "Hello"), { stderr: /YK4\d\d: .*key/ });

      await db.query("alter table questions add constraint closed check (false) not valid");
      await t.rejects(ask(name, "Lost"), { stderr: /23514/ });
      await db.query("alter table questions drop constraint closed");
      t.same(
        await db.query("select from yoke.messages where body::text ~ 'Lost'"),
        [],
        "the app's error undoes the post",
      );
      t.equal((await db.query("select from questions where ticket = $1", [name])).length, 3);

      const forum = await conversations.create({ key: name });
      await agents.pause(forum.id, agent.id);
      t.equal(await ask(name, "Anyone?"), "", "a post that starts no turn ends the wait");
      await agents.resume(forum.id, agent.id);
    });
  }

  await t.test("each program gets its answer when no notification comes", async (t) => {
    await db.query("drop trigger announce on yoke.stream");
    const present = Object.entries(programs).filter(([, { skip }]) => !skip);
    for (const printed of await Promise.all(present.map(([name, { ask }]) => ask(name, "quiet")))) {
      t.equal(printed, "Looking for quiet\nFound it.\n");
    }
  });
}
