// Fails if a locked dependency does not support the oldest Node.js that Yoke supports.
import { readFileSync } from "node:fs";
import semver from "semver";

const { packages } = JSON.parse(readFileSync("package-lock.json", "utf8"));
const oldest = semver.minVersion(packages[""].engines.node);

for (const [path, { version, engines }] of Object.entries(packages)) {
  if (engines?.node && !semver.satisfies(oldest, engines.node)) {
    console.error(`${path} ${version} needs Node.js ${engines.node}, which excludes ${oldest}: pin an older version.`);
    process.exitCode = 1;
  }
}
