import { once } from "node:events";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import { openBlobStorage } from "../../dist/index.js";
import { providerEnv } from "../models/mock-provider.js";
import { createFolder } from "../support/cli.js";
import { createWorld } from "../support/world.js";

export const model = "openai-compatible:m";

/** What a Chat Completions request shows: all its text, and the bytes of its pictures and PDFs. */
function shownIn({ messages }) {
  const parts = messages.flatMap(({ content }) => (Array.isArray(content) ? content : [{ text: content }]));
  const files = parts.flatMap((part) => part.image_url?.url ?? part.file?.file_data ?? []);
  return {
    messages,
    text: parts.map((part) => part.text ?? "").join("\n"),
    files: files.map((url) => ({ type: /^data:([^;]+)/.exec(url)[1], data: Buffer.from(url.split(",")[1], "base64") })),
  };
}

/** A server that, like local ones, takes JPEG and PNG, a PDF only if told to, and a prompt that fits its window. */
export async function startProvider(t, { takesPdf = true, window = 100_000, refusal } = {}) {
  const types = ["image/jpeg", "image/png", ...(takesPdf ? ["application/pdf"] : [])];
  const provider = { requests: [], refusals: [] };
  const server = createServer(async (request, response) => {
    const shown = shownIn(await json(request));
    const message =
      (shown.files.some(({ type }) => !types.includes(type)) && "unsupported content[].type") ||
      (shown.files.some(({ data }) => data.length > 3_750_000) && "image exceeds 5 MB maximum") ||
      (shown.text.length / 4 > window && "the request exceeds the available context size");
    if (message) {
      provider.refusals.push(message);
      response.writeHead(refusal?.status ?? 400, { "content-type": "application/json" });
      return response.end(JSON.stringify({ error: { message, type: "invalid_request_error", ...refusal } }));
    }
    provider.requests.push(shown);
    const chunk = { choices: [{ index: 0, delta: { role: "assistant", content: "Seen." }, finish_reason: "stop" }] };
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => server.close().closeAllConnections());
  return Object.assign(provider, { env: providerEnv(`http://127.0.0.1:${server.address().port}`) });
}

/** A world with storage and a provider and, unless `agent` is null, a worker whose agent has these settings. */
export async function createScene(t, { agent = {}, ...providerOptions } = {}) {
  const [world, provider, folder] = [await createWorld(t), await startProvider(t, providerOptions), createFolder(t)];
  const env = { ...provider.env, YOKE_STORAGE_DIR: folder };
  const storage = await openBlobStorage(env);
  const startWorker = () => world.worker({ agents: { agent: { model, ...agent } } }, { env });

  /** Uploads a file, and gives the part that attaches it. */
  async function attach({ tenantId, tenant }, bytes, filename = "file", mimeType = "application/octet-stream") {
    const upload = { tenantId, mimeType, filename, body: Readable.from([Buffer.from(bytes)]) };
    const { id } = await storage.upload(upload, (uploaded) => tenant.blobs.register(uploaded));
    return { type: /^(image|video)\//.exec(mimeType)?.[1] ?? "file", blobId: id };
  }

  /** Posts one file in a new forum, and gives what the provider was shown. */
  async function show(...file) {
    const forum = await world.forum();
    const answer = await forum.ask({ parts: [await attach(forum, ...file)] });
    if (answer !== "Seen.") throw new Error(`The turn failed: ${(await forum.turns())[0].error}`);
    const shown = provider.requests.at(-1);
    return { ...shown, reads: / reads:\]\n(.*)\n<\/message>/s.exec(shown.text)?.[1] };
  }

  return { world, provider, folder, env, attach, show, startWorker, worker: agent && (await startWorker()) };
}
