import { EventEmitter, once } from "node:events";

/** Opens a conversation's event stream and collects what arrives, as `{ event, id, data }`. */
export async function openEvents(t, api, conversationId, { query = "", headers } = {}) {
  const stop = new AbortController();
  t.teardown(() => stop.abort());
  const response = await api.fetch(`/conversations/${conversationId}/events${query}`, { headers, signal: stop.signal });
  if (response.status !== 200) throw new Error(`${response.status}: ${await response.text()}`);
  const events = [];
  const arrivals = new EventEmitter();

  async function read() {
    let rest = "";
    for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
      const frames = (rest + text).split("\n\n");
      rest = frames.pop();
      for (const frame of frames.filter((frame) => frame !== ":")) {
        const fields = Object.fromEntries(frame.split("\n").map((line) => line.split(/: (.*)/s, 2)));
        events.push({ ...fields, data: JSON.parse(fields.data) });
      }
      arrivals.emit("events");
    }
  }
  const ended = read().catch((error) => {
    if (!stop.signal.aborted) return error;
  });
  const all = (name) => events.filter(({ event }) => event === name).map(({ data }) => data);

  /** Waits for the first event of this name, past or to come, that passes the test. */
  async function first(name, test = () => true) {
    const signal = AbortSignal.timeout(30_000);
    while (!all(name).some(test)) await once(arrivals, "events", { signal });
    return all(name).find(test);
  }
  return { events, all, first, ended, close: () => stop.abort() };
}
