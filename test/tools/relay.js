import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { LLMock } from "@copilotkit/aimock";
import { providerEnv } from "../models/mock-provider.js";

/**
 * The mock provider behind a relay, which keeps each request's text in `sent`. The request is refused if `refuse` gives
 * a reason, and `edit` may change the text of its answer.
 */
export async function startRelay(t, { refuse = () => "", edit = (answer) => answer }) {
  const [answers, sent] = [[], []];
  const mock = new LLMock({ port: 0, host: "127.0.0.1", chunkSize: 1000, logLevel: "silent" });
  mock.addFixture({ match: { predicate: () => true }, response: () => answers.shift() });
  const url = await mock.start();
  t.teardown(() => mock.stop());
  const server = createServer(async (request, response) => {
    const body = await text(request);
    sent.push(body);
    const message = refuse(body);
    if (message) {
      response.writeHead(400).end(JSON.stringify({ type: "error", error: { type: "invalid_request_error", message } }));
      return;
    }
    const answer = await fetch(url + request.url, { method: "POST", body });
    response.writeHead(200, { "content-type": "text/event-stream" }).end(edit(await answer.text()));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.teardown(() => server.close().closeAllConnections());
  return { answers, sent, env: providerEnv(`http://127.0.0.1:${server.address().port}`) };
}
