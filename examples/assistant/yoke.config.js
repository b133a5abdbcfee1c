import { defineConfig, textOf } from "yoke-pg";

/** Stands in for a model, so that the example runs offline. */
async function standIn({ messages, memories = [], purpose }) {
  const say = (text) => ({ parts: [{ type: "text", text }] });
  const call = (name, input) => ({ parts: [{ type: "tool_call", toolCallId: name, name, input }] });
  const { role, author, body } = messages.at(-1);
  if (purpose === "summary") return say("I have been told many things, and can search for them.");
  if (role === "tool") {
    const { output } = body.parts[0];
    if (typeof output === "string") return say("Done.");
    const { matches, runAt } = output;
    if (runAt) return say(`I will remind you at ${runAt}.`);
    const told = matches?.find(({ from, text }) => from !== "[you]" && !text.endsWith("?"));
    return say(told ? `You told me: ${told.text}` : "I found nothing.");
  }

  const text = textOf(body);
  if (author === "[timer]") return say(`Reminder: ${text.split("\n").at(-1)}`);
  const [, seconds, prompt] = text.match(/remind me in (\d+) seconds? to (.+)/i) ?? [];
  if (prompt) return call("schedule_follow_up", { prompt, inSeconds: Number(seconds) });
  const [, key, fact] = text.match(/remember that my (.+) is (.+)/i) ?? [];
  if (fact) return call("remember", { key, text: fact });
  const unwanted = text.match(/forget my (.+)/i)?.[1];
  if (unwanted) return call("forget", { key: unwanted });
  const wanted = text.match(/what is my (.+)\?/i)?.[1];
  const known = memories.find((memory) => memory.key === wanted);
  if (wanted) return say(known ? `Your ${wanted} is ${known.text}.` : "I do not know.");
  const query = text.match(/about (.+)\?/i)?.[1];
  return query ? call("search_history", { query }) : say("Noted.");
}

export default defineConfig({
  agents: {
    assistant: {
      model: process.env.MODEL || standIn,
      instructions: "You are a personal assistant. Search the history before you say that you do not remember.",
      memory: true,
      tools: ["search_history", "schedule_follow_up"],
      // Older turns are folded into a summary, so a turn costs the same in the tenth month as in the first.
      contextTokens: 8000,
    },
  },
});
