import { connect } from "node:net";

/**
 * Writes a request on a socket of its own, and then sends no more. `status` is set once the answer begins, after which
 * nothing more is read. With `declared`, the body is said to be longer than it is.
 */
export function rawRequest(
  t,
  base,
  secret,
  path,
  { method = "GET", body = "", declared = body.length, times = 1 } = {},
) {
  const url = new URL(base + path);
  const socket = connect(url.port, url.hostname).on("error", () => {});
  t.teardown(() => socket.destroy());
  const head = [
    `${method} ${url.pathname}${url.search} HTTP/1.1`,
    `Host: ${url.host}`,
    `Authorization: Bearer ${secret}`,
    `Content-Length: ${declared}`,
  ];
  socket.write(`${head.join("\r\n")}\r\n\r\n`.repeat(times));
  socket.write(body);
  const request = { socket, status: undefined };
  socket.once("data", (chunk) => {
    socket.pause();
    request.status = Number(chunk.toString("latin1", 9, 12));
  });
  return request;
}
