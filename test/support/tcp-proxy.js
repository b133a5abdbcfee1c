import { once } from "node:events";
import { connect, createServer } from "node:net";
import { targetOf } from "../../dist/db/connections/database-url.js";
import { urlWith } from "./database.js";

/** One connection through the proxy. */
class Link {
  /** The start-up packet, which holds the application's name. */
  greeting;
  #isSilent = false;

  constructor(client, server, onRequest) {
    this.sockets = [client, server];
    client.on("data", (bytes) => {
      this.greeting ??= bytes.toString("latin1");
      if (this.#isSilent) return;
      onRequest(bytes, this);
      server.write(bytes);
    });
    server.on("data", (bytes) => {
      if (!this.#isSilent) (this.onAnswer ?? ((answer) => client.write(answer)))(bytes);
    });
    client.on("error", () => {}).on("close", () => this.#isSilent || server.end());
    server.on("error", () => {}).on("close", () => this.#isSilent || client.end());
  }

  /** From now on nothing passes in either direction, not even the news that one end has closed. */
  silence() {
    this.#isSilent = true;
  }

  close() {
    for (const socket of this.sockets) socket.destroy();
  }
}

const readyForQuery = "Z\0\0\0\x05";

/** A loopback proxy in front of PostgreSQL that fails as networks do. With a null `t`, call `close()`. */
export async function startProxy(t, databaseUrl) {
  const { host, port } = targetOf(databaseUrl);
  const links = new Set();
  const watchers = new Set();
  let onConnection;

  const listener = createServer({ noDelay: true }, (client) => {
    const server = connect(host.startsWith("/") ? { path: `${host}/.s.PGSQL.${port}` } : { host, port, noDelay: true });
    const link = new Link(client, server, (bytes) => {
      for (const watch of watchers) watch(bytes, link);
    });
    links.add(link);
    void Promise.all(link.sockets.map((socket) => new Promise((closed) => socket.on("close", closed)))).then(() =>
      links.delete(link),
    );
    onConnection?.(link);
  }).listen(0, "127.0.0.1");
  await once(listener, "listening");

  const reset = () => {
    for (const link of links) link.close();
  };
  const close = () => {
    listener.close();
    reset();
  };
  t?.teardown(close);

  return {
    url: urlWith(databaseUrl, { hostname: "127.0.0.1", port: listener.address().port }),
    close,
    /** Closes every connection. New ones work. */
    reset,
    /** Closes every connection, and each new one until `mend`. */
    refuse() {
      onConnection = (link) => link.close();
      reset();
    },
    /** Silences every connection for good, and each new one until `mend`. */
    cut() {
      onConnection = (link) => link.silence();
      for (const link of links) link.silence();
    },
    mend() {
      onConnection = undefined;
    },
    /** Silences the open connections whose application name starts with `name`. */
    silence(name) {
      for (const link of links) if (link.greeting?.includes(name)) link.silence();
    },
    /** Calls `watch(bytes, link)` with everything that clients send. */
    onRequest: (watch) => watchers.add(watch),
    /** Lets a statement that holds `text` commit, then closes its connection in place of an answer that holds `answerText`. */
    loseAnswerTo: (text, answerText = "") =>
      new Promise((lost) => {
        watchers.add(function watch(request, link) {
          if (!request.includes(text)) return;
          let answer = Buffer.alloc(0);
          link.onAnswer = (bytes) => {
            answer = Buffer.concat([answer, bytes]);
            if (!answer.includes(readyForQuery)) return;
            link.onAnswer = undefined;
            if (!answer.includes(answerText) || !watchers.delete(watch)) return link.sockets[0].write(answer);
            link.close();
            lost();
          };
        });
      }),
  };
}
