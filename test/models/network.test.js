import { once } from "node:events";
import { createServer, request } from "node:http";
import { setTimeout as delay } from "node:timers/promises";
import t from "tap";
import { Agent, setGlobalDispatcher } from "undici";
import { chat } from "./doubles/chat.js";
import { responses } from "./doubles/responses.js";
import { setUp } from "./doubles/scene.js";
import { providerEnv } from "./mock-provider.js";

/** A loopback address that is not exempt from proxies. macOS does not have it. */
const host = "127.0.0.2";
const skip = process.platform !== "linux" && `needs ${host}`;

/** The doubles behind a proxy, which forwards requests to them and refuses tunnels. `seen` has what it was asked. */
async function behindProxy(t) {
  const scene = await setUp(t, "compatible", {}, host);
  const seen = [];
  const note = ({ method, url, headers }) => seen.push({ method, url, login: headers["proxy-authorization"] });
  const server = createServer((incoming, response) => {
    note(incoming);
    const { pathname, search } = new URL(incoming.url);
    const forward = request(scene.url + pathname + search, { method: incoming.method, headers: incoming.headers });
    forward.on("response", (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers)));
    incoming.pipe(forward);
  });
  server.on("connect", (incoming, socket) => {
    note(incoming);
    socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => server.close().closeAllConnections());
  return { ...scene, proxy: `127.0.0.1:${server.address().port}`, seen };
}

t.test("HTTP_PROXY carries the calls of every string model", { skip }, async (t) => {
  const { url, env, models, startWorker, ask, proxy, seen } = await behindProxy(t);
  const agentWith = startWorker({ ...env, HTTP_PROXY: `http://ada:secret@${proxy}` });
  for (const name of ["compatible", "anthropic", "openai", "google"])
    t.equal(await ask("Hello", { by: agentWith({ model: models[name] }) }), "ok", name);
  t.match(seen, { length: 4, 0: { url: `${url}/v1/chat/completions`, login: `Basic ${btoa("ada:secret")}` } });
});

t.test("HTTPS_PROXY is asked for a tunnel, and a faulty one is named at start-up", { skip }, async (t) => {
  const { url, env, startWorker, ask, proxy, seen } = await behindProxy(t);
  const by = startWorker({ ...providerEnv(url.replace("http", "https")), https_proxy: proxy })();
  await t.rejects(ask("Hello", { by }), { kind: "transient", message: /Proxy response \(403\)/ });
  t.match(seen, [{ method: "CONNECT", url: new URL(url).host }]);
  const faulty = startWorker({ ...env, HTTPS_PROXY: `ftp://ada:secret@${proxy}` });
  t.throws(() => faulty(), /^(?!.*secret)HTTPS_PROXY must be a URL/);
});

t.test("a host in NO_PROXY, and the worker's own, are reached directly", { skip }, async (t) => {
  const { env, startWorker, ask, proxy, seen } = await behindProxy(t);
  const local = await setUp(t, "compatible");
  for (const variables of [{ ...env, NO_PROXY: `.test, ${host}` }, { ...env, NO_PROXY: "*" }, local.env])
    t.equal(await ask("Hello", { by: startWorker({ ...variables, HTTP_PROXY: proxy })() }), "ok");
  t.strictSame(seen, []);
});

t.test("the app's own AI SDK models use the proxy, and its other requests do not", { skip }, async (t) => {
  const { url, models, agentWith, ask, proxy, seen } = await behindProxy(t);
  const { env } = process;
  process.env = { HTTP_PROXY: proxy };
  t.teardown(() => Object.assign(process, { env }));
  for (const model of [models.azure, models.bedrock, models.openrouter])
    t.equal(await ask("Hello", { by: agentWith({ model }) }), "ok");
  t.equal((await fetch(url)).status, 404);
  t.equal(seen.length, 3);
});

t.test("a model may be silent for longer than the HTTP client's own limit", async (t) => {
  // These stand for undici's five minutes. Its timers tick once a second.
  setGlobalDispatcher(new Agent({ headersTimeout: 1, bodyTimeout: 1 }));
  const slowly = (events, isAfterHeaders) => async (response) => {
    if (isAfterHeaders) response.flushHeaders();
    await delay(2000);
    response.end(events.join(""));
  };
  const calls = ["compatible", "openai", "sdkCompatible"].flatMap((name) =>
    [false, true].map(async (isAfterHeaders) => {
      const { answers, ask } = await setUp(t, name, { modelTimeoutMs: 900_000 });
      const events = (name === "openai" ? responses : chat).stream({ text: "Late" }, { model: "gpt-5" }, 1);
      answers.push(slowly(events, isAfterHeaders));
      t.equal(await ask("Hello"), "Late", name);
    }),
  );
  const { url, answers } = await setUp(t, "compatible");
  answers.push(() => {});
  const body = JSON.stringify({ messages: [{ role: "user", content: "Hello" }] });
  const plain = fetch(`${url}/v1/chat/completions`, { method: "POST", body });
  await Promise.all([
    ...calls,
    t.rejects(plain, { cause: { code: "UND_ERR_HEADERS_TIMEOUT" } }, "other requests may not"),
  ]);
});
