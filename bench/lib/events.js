import { EventSourceParserStream } from "eventsource-parser/stream";

export const eventsOf = (response) =>
  response.body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());

/** Follows a forum over HTTP. `reach(seq)` reads on to that message, and gives it. */
export async function openViewer(api, forum) {
  const events = eventsOf(await api.send(`/conversations/${forum.id}/events`)).getReader();
  async function reach(seq) {
    for (;;) {
      const { value } = await events.read();
      if (value.event === "message" && Number(value.id) === seq) return JSON.parse(value.data);
    }
  }
  return { reach, close: () => events.cancel() };
}
