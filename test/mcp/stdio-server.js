// An MCP server over stdio that does not end when asked to. With the argument "modern" it refuses the older protocol.
import { spawn } from "node:child_process";
import { Transform } from "node:stream";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { digits, readOnly, says, serverWith, withDigits } from "./http-server.js";

let release;
const released = new Promise((resolve) => {
  release = resolve;
});
let received = "";

const tools = {
  pid: readOnly(() => says(`${process.pid}`)),
  helper: readOnly(() => says(`${spawn("sleep", ["120"], { stdio: "ignore" }).pid}`)),
  die: readOnly(() => process.exit(1)),
  wait: readOnly(() => released.then(() => says("waited"))),
  flood: readOnly(() => {
    setImmediate(release);
    return says("x".repeat(17 * 2 ** 20));
  }),
  number: readOnly(() => ({
    ...says(/"id":(\d{19})/.exec(received)[1]),
    structuredContent: { id: digits("9007199254740993") },
  })),
  grow: readOnly(async (_, { server }) => {
    tools.grown = readOnly(() => says("here"));
    await server.sendToolListChanged();
    return says("grown");
  }),
};

setTimeout(() => process.exit(), 120_000);
process.on("SIGTERM", () => {});
process.stdout.on("error", () => {}).write("Starting up\n");
const output = new Transform({ transform: (chunk, _, done) => done(null, withDigits(`${chunk}`)) });
output.pipe(process.stdout);
serveStdio(() => serverWith(() => tools), {
  legacy: process.argv[2] === "modern" ? "reject" : "serve",
  transport: new StdioServerTransport(process.stdin, output),
});
process.stdin.on("data", (chunk) => {
  received += chunk;
});
