import { defineConfig, textOf } from "yoke-pg";

const say = (text) => ({ parts: [{ type: "text", text }] });

// These two stand in for a model, so that the example runs offline.
async function planner({ messages }) {
  const { author, body } = messages.at(-1);
  const place = textOf(body).match(/go to (\p{L}+)/iu)?.[1];
  if (!place) return { parts: [{ type: "tool_call", toolCallId: "silent", name: "stay_silent", input: {} }] };
  return say(`${author} suggests ${place}. @treasurer, can we afford it?`);
}

async function treasurer({ messages }) {
  const people = new Set(messages.map(({ author }) => author).filter((author) => author && !author.includes("[")));
  return say(`The fund has $900, which is $${Math.floor(900 / people.size)} each for ${[...people].join(" and ")}.`);
}

export default defineConfig({
  agents: {
    planner: {
      model: process.env.MODEL || planner,
      instructions:
        "You plan a trip for a group of friends. Ask @treasurer about costs. Stay silent during small talk.",
      tools: ["stay_silent"],
    },
    treasurer: {
      model: process.env.MODEL || treasurer,
      instructions: "You keep a group's travel fund of $900, and say what it allows for each person.",
      respond: "mention",
    },
  },
});
