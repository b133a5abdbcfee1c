import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { checkout } from "../support/cli.js";
import { cache, requiredProgram } from "../support/programs.js";

const name = "HuggingFaceTB/SmolLM2-135M-Instruct";

/** The paths of llama.cpp's server and of the model, which are installed if they are missing. */
export function installModel() {
  const server = requiredProgram("llama-server");
  const model = join(cache, "models", `${name.replace("/", "--")}.gguf`);
  if (!existsSync(model)) {
    const python = requiredProgram("python-gguf");
    console.error(`Fetching ${name} to ${model}`);
    spawnSync(python, [join(checkout, "scripts/fetch-model.py"), name, model], { stdio: ["ignore", 2, 2] });
    if (!existsSync(model)) throw new Error(`${name} could not be fetched from huggingface.co and converted`);
  }
  return { server, model };
}
