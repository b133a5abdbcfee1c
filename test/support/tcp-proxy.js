import { once } from "node:events";
import { connect, createServer } from "node:net";
import { targetOf } from "../../dist/db/connections/database-url.js";
import { urlWith } from "./database.js";

/** One connection through the proxy. */
class Link {
  /** The start-up packet, which holds the application's name. */
  greeting;
  #isSilent = false;
  #forwarded;

  constructor(client, server, onRequest) {
    this.sockets = [client, server];
    client.on("data", (bytes) => {
      this.greeting ??= bytes.toString("latin1");
      if (this.#isSilent) return;
      this.#forwarded = bytes;
      onRequest(bytes, this);
      server.write(this.#forwarded);
    });
    server.on("data", (bytes) => {
      if (!this.#isSilent) (this.onAnswer ?? ((answer) => client.write(answer)))(bytes);
    });
    client.on("end", () => this.#isSilent || client.end());
    client.on("error", () => {}).on("close", () => this.#isSilent || server.end());
    server.on("error", () => {}).on("close", () => this.#isSilent || client.end());
  }

  /** From now on nothing passes in either direction, not even the news that one end has closed. */
  silence() {
    this.#isSilent = true;
  }

  /** For a watcher: only so many bytes of the request that it sees get through, and then the link is silent. */
  silenceAfter(length) {
    this.#forwarded = this.#forwarded.subarray(0, length);
    this.silence();
  }

  /** From now on requests still arrive, and their answers do not. */
  deafen() {
    this.onAnswer = () => {};
  }

  close() {
    for (const socket of this.sockets) socket.destroy();
  }
}

const readyForQuery = "Z\0\0\0\x05";
const sync = "S\0\0\0\x04";

/** A loopback proxy in front of PostgreSQL that fails as networks do. With a null `t`, call `close()`. */
export async function startProxy(t, databaseUrl) {
  let target = targetOf(databaseUrl);
  const links = new Set();
  const watchers = new Set();
  let onConnection;

  const listener = createServer({ noDelay: true, allowHalfOpen: true }, (client) => {
    const { host, port } = target;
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
    /** Drops the answers on every connection for good, and on each new one until `mend`. */
    cutAnswers() {
      onConnection = (link) => link.deafen();
      for (const link of links) link.deafen();
    },
    /** Silences every connection but `spared` for good, and each new one until `mend`. */
    cutAllBut(spared) {
      onConnection = (link) => link.silence();
      for (const link of links) if (link !== spared) link.silence();
    },
    /** Leads new connections to another server, as a change of DNS does. Those that are open stay where they are. */
    redirect(url) {
      target = targetOf(url);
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
    /** Resolves with the link of the next request that holds `text`, having first called `act(link, bytes)`. */
    next: (text, act) =>
      new Promise((seen) => {
        watchers.add(function watch(bytes, link) {
          if (!bytes.includes(text) || act?.(link, bytes) === false) return;
          watchers.delete(watch);
          seen(link);
        });
      }),
    /** Lets the next statement that holds `text` run, and goes silent before the message that would commit it. */
    cutBeforeSync(text) {
      return this.next(text, (link, bytes) => {
        const at = bytes.lastIndexOf(sync);
        return at >= 0 && link.silenceAfter(at);
      });
    },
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
