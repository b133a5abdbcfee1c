import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { postgresBin } from "../support/programs.js";

const DONE = "-- end of input --";

/**
 * One psql session, so that variables and LISTEN last from one call to the next. The function that it returns sends
 * some input, and gives what psql printed: a line for each row, with `|` between columns. An error rejects.
 */
export function openPsql(t, databaseUrl) {
  const child = spawn(join(postgresBin(), "psql"), ["-XqAt", "-v", "ON_ERROR_STOP=1", databaseUrl], { env: {} });
  const closed = once(child, "close");
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  let errors = "";
  child.stderr.on("data", (text) => {
    errors += text;
  });
  t.teardown(() => child.kill() && closed);

  return async (input) => {
    // The semicolon sends a last statement that lacks its own.
    child.stdin.write(`${input}\n;\n\\echo '${DONE}'\n`);
    const printed = [];
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      if (line.value === DONE) return printed.join("\n");
      printed.push(line.value);
    }
    await closed;
    throw new Error(`psql stopped: ${errors}\n${input}`);
  };
}
