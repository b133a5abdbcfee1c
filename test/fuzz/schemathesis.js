// node test/fuzz/schemathesis.js PATH_OF_ST: runs schemathesis against a server of its own, with a token and a key.
import { spawn } from "node:child_process";
import { once } from "node:events";
import t from "tap";
import { createFolder } from "../support/cli.js";
import { startApi } from "./served.js";

const [program = "st", ...extraArgs] = process.argv.slice(2);
t.setTimeout(0);

/** A stream that opens never ends, and the others would take away what the rest work on. They get only unknown ids. */
const apart = "^(streamEvents|resumeChat|deleteTenant|deleteConversation|leaveParticipant)$";

for (const caller of ["token", "key"]) {
  await t.test(`with a ${caller}`, { timeout: 0 }, async (t) => {
    const { server, callers, samples, logs } = await startApi(t);

    async function run(ids, ...selection) {
      const config = [
        // Its own list of refusals lacks 413.
        "[checks.negative_data_rejection]\nexpected-statuses = [400, 401, 403, 404, 405, 409, 413, 429]",
        ...ids.map((name) => `[dictionaries.${name}]\nvalues = ["${samples[name]}"]`),
        '[parameters]\n"path.tenant_id" = "acme"',
        ...ids.map((name) => `"path.${name}" = { dictionary = "${name}", probability = 0.8 }`),
      ];
      const args = [
        ...["run", `${server.url}/openapi.json`, "--header", `Authorization: Bearer ${callers[caller].secret}`],
        ...["--request-timeout", "30", "--continue-on-failure", ...selection, ...extraArgs],
        // A request that fits its schema may still break a rule that the database holds, as a cron expression can.
        // And a 404 may be about an id in the body, not the one in the path.
        ...["--checks", "all", "--exclude-checks", "positive_data_acceptance,ensure_resource_availability"],
      ];
      const cwd = createFolder(t, { "schemathesis.toml": config.join("\n") });
      return (await once(spawn(program, args, { cwd, stdio: ["ignore", 2, 2] }), "close"))[0];
    }
    const ids = Object.keys(samples).filter((name) => name.endsWith("_id") && name !== "tenant_id");
    t.equal(await run(ids, "--exclude-operation-id-regex", apart, "--max-time", process.env.FUZZ_SECONDS ?? "300"), 0);
    t.equal(await run([], "--include-operation-id-regex", apart), 0);
    t.same(
      logs.filter(({ level }) => level === "error"),
      [],
    );
  });
}
