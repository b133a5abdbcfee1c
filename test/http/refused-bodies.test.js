import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { setImmediate } from "node:timers/promises";
import t from "tap";
import { watchConnection } from "../../dist/http/connection.js";

for (const [when, wait] of Object.entries({ "at once": () => {}, "once some has come": setImmediate })) {
  t.test(`every byte of a body that is refused ${when} is read in its turn`, async (t) => {
    let counted = 0;
    const intake = { read: async (_, bytes) => (counted += bytes) };
    const server = createServer(async (incoming, outgoing) => {
      watchConnection(incoming, outgoing, { intake, stalledReaderMs: 30_000 });
      if (incoming.method === "POST") await wait();
      outgoing.writeHead(incoming.method === "POST" ? 429 : 204).end();
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    const socket = connect(server.address().port, "127.0.0.1");
    t.teardown(() => server.close() && socket.destroy());

    const body = Buffer.alloc(3_000_000);
    socket.write(`POST / HTTP/1.1\r\nhost: a\r\ncontent-length: ${body.length}\r\n\r\n`);
    socket.write(body);
    socket.write("GET / HTTP/1.1\r\nhost: a\r\n\r\n");
    let answers = "";
    for await (const piece of socket) {
      answers += piece;
      if (answers.includes(" 204 ")) break;
    }
    t.match(answers, /^HTTP\/1.1 429/);
    t.equal(counted, body.length);
  });
}
