// `yoke dev` for a checkout, where PostgreSQL is installed first if it is missing.
import { delimiter, dirname } from "node:path";
import { program } from "../test/support/programs.js";

if (!process.env.DATABASE_URL && !process.env.YOKE_PG_BIN) {
  const { path } = program("postgres");
  if (path) process.env.PATH += delimiter + dirname(path);
}
process.argv.splice(2, 0, "dev");
await import("../dist/cli/main.js");
