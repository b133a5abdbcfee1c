// The state of the model's provider, which the run shares with its workers through a file.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createFolder } from "../support/cli.js";

export function openProvider(scope) {
  const file = join(createFolder(scope, { status: "" }), "status");
  return {
    env: { PROVIDER_STATUS: file },
    refuseWith: (status) => writeFileSync(file, String(status)),
    mend: () => writeFileSync(file, ""),
  };
}

/** For a worker's model function. It throws what a provider's SDK would. */
export function checkProvider() {
  const status = Number(readFileSync(process.env.PROVIDER_STATUS, "utf8"));
  if (status) throw Object.assign(new Error(`The provider answered ${status}`), { status });
}
