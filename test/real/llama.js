import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { freePort } from "../support/cluster.js";
import { until } from "../support/until.js";
import { installModel } from "./install.js";

/** What a request needs, to make a model that was never taught tools call one, once. The arguments are its own. */
export const forcedCall = {
  tool_choice: "required",
  // llama.cpp allows any text before a required call, and more calls after it. So the mark that opens a call is made
  // the likeliest token but for the end of the answer (token 2), which the grammar holds back until a call is whole.
  logit_bias: [
    ["§", 100],
    [2, 200],
  ],
};

/** Starts llama.cpp's server on loopback, with a window of so many tokens. It ends at the teardown of `t`. */
export async function startLlama(t, window) {
  const { server, model } = installModel();
  const port = await freePort();
  const flags = {
    "--model": model,
    "--chat-template-file": fileURLToPath(new URL("tools.jinja", import.meta.url)),
    "--host": "127.0.0.1",
    "--port": port,
    "--ctx-size": window,
    "--parallel": 1,
    "--temp": 0,
    // Threads spin while they wait for each other, which on a busy machine is far slower than having one.
    "--threads": 1,
  };
  const args = [...Object.entries(flags).flat().map(String), "--offline", "--no-webui"];
  const child = spawn(server, args, { env: {}, stdio: ["ignore", "ignore", "pipe"] });
  const closed = once(child, "close");
  t.teardown(() => child.kill("SIGKILL") && closed);
  let log = "";
  child.stderr.setEncoding("utf8").on("data", (text) => {
    log += text;
  });

  const url = `http://127.0.0.1:${port}`;
  await until(async () => {
    if (child.exitCode !== null || child.signalCode !== null) throw new Error(`llama-server ended:\n${log}`);
    return (await fetch(`${url}/health`).catch(() => null))?.ok;
  });

  const post = async (path, body) => (await fetch(url + path, { method: "POST", body: JSON.stringify(body) })).json();
  const promptOf = async (request) => (await post("/apply-template", request)).prompt;
  const countTokens = async (request) => (await post("/tokenize", { content: await promptOf(request) })).tokens.length;
  return { url, promptOf, countTokens };
}
