// The agents of the chaos run. A post reads "FORUM/NUMBER TOOL". The agent calls that tool once, then names the post in
// its reply. Whatever must stay in the monologue holds the word "private".
import { setTimeout as sleep } from "node:timers/promises";
import { call } from "../support/messages.js";
import { messageText, strictModel } from "../support/strict-model.js";
import { checkProvider } from "./provider.js";

const ownTools = ["book", "refund", "bill", "charge", "lookup"];

/** What people ask of each agent that starts in a forum. */
export const toolsOf = {
  plain: ownTools,
  reviewed: ownTools,
  connected: ["shop__charge", "shop__lookup", "ask_helper"],
  front: [...ownTools, "transfer"],
};

/** Said of a reply that must not be sent as it is. */
export const secret = " with a private card";

export const pause = (longestMs) => sleep(Math.random() * longestMs);
const postPattern = new RegExp(`(\\d+/\\d+) (${Object.values(toolsOf).flat().join("|")})`, "g");
const callsIn = ({ body }) => body.parts.filter(({ type }) => type === "tool_call");
const numberIn = (text) => Number(/\/(\d+)/.exec(text)?.[1]);

const callId = (post) => `call_${post.replace("/", "_")}`;
const isHandover = (m) => messageText(m).includes("has handed this conversation over");
const isAnswer = (m) => m.role === "assistant" && callsIn(m).length === 0;

/** A sub-agent's task is a post of its own. */
function callFor(post, tool) {
  const input = tool === "ask_helper" ? { task: `${post} ${ownTools[numberIn(post) % ownTools.length]}` } : { post };
  return call(tool, input, callId(post));
}

/** A step hands over at most once. Its note names the posts that have had their calls. */
function callsFor(posts, called, tools) {
  const due = posts.filter(([, post]) => !called.includes(post));
  const [, transfer] = due.find(([, , tool]) => tool === "transfer") ?? [];
  const others = due.filter(([, , tool]) => tool !== "transfer");
  const calls = others.map(([, post, tool]) => callFor(post, tool));
  if (!transfer) return calls;
  const note = [transfer, ...called, ...others.map(([, post]) => post), "private"].join(" ");
  return [...calls, call(tools.find(({ name }) => name.startsWith("transfer")).name, { note }, callId(transfer))];
}

async function step({ messages, tools, onText }, ending) {
  const start = messages.findLastIndex((m) => isAnswer(m) || isHandover(m));
  const open = messages.slice(start + 1);
  const noted = start >= 0 && isHandover(messages[start]) ? messageText(messages[start]).match(/\d+\/\d+/g) : [];
  const called = [...noted, ...open.flatMap(callsIn).map(({ input }) => Object.values(input)[0].split(" ")[0])];
  const posts = open.flatMap((m) => (m.role === "user" ? [...messageText(m).matchAll(postPattern)] : []));
  const calls = callsFor(posts, called, tools);
  const text = `Answered ${posts.map(([, post]) => post).join(" ")}${ending}`;
  if (calls.length === 0) onText?.(text);
  await pause(150);
  checkProvider();
  return [{ type: "reasoning", text: "private thoughts" }, ...(calls.length > 0 ? calls : [{ type: "text", text }])];
}

async function summarise() {
  await pause(300);
  checkProvider();
  return "A private summary.";
}

const agent = (settings, ending = "") => ({
  // A new double each time, because one keeps every request.
  model: (request) => strictModel((accepted) => step(accepted, ending), { summarise })(request),
  tools: ownTools,
  contextTokens: 3000,
  ...settings,
});

/** The harness reads these lines, to know whether a worker died in a hook. */
const lingering = (hook) => async (context) => {
  console.log("hook +1");
  await pause(200);
  console.log("hook -1");
  return hook(context);
};

function review({ text, calls }) {
  if (calls.length > 0) return { action: numberIn(calls[0].input.post) % 4 === 0 ? "hold" : "send" };
  return numberIn(text) % 2 ? { action: "hold" } : { action: "replace", text: text.replace(secret, "") };
}

export const agents = {
  plain: agent(),
  reviewed: agent(
    { prepare: lingering(() => ({ instructions: "A private plan" })), review: lingering(review) },
    secret,
  ),
  connected: agent({ tools: ["shop.*"], agents: ["helper"] }),
  helper: agent({}, secret),
  // A summary would lose the note.
  front: agent({ handoffs: ["back"], contextTokens: 100_000 }),
  back: agent({ handoffs: ["front"], contextTokens: 100_000 }),
};
