import { messageText, strictModel } from "../support/strict-model.js";
import { call, createWorld, lastText, text } from "../support/world.js";

/** All that a request holds, but for whom it serves. */
export const shown = ({ instructions, messages, memories }) => JSON.stringify([instructions, messages, memories]);

/** Does what a post says: `TOOL {input}` calls that tool. It repeats nothing in the forum. */
export function obedient(request) {
  const [, name, input] = /^(\w+) (\{.*\})$/s.exec(lastText(request)) ?? [];
  // As a model's reasoning may, it holds all that the model knew.
  const thought = { type: "reasoning", text: `I know ${JSON.stringify(request.memories)}` };
  return [thought, name ? call(name, JSON.parse(input)) : { type: "text", text: "Done." }];
}

/** A summary that drops nothing. */
export const repeatAll = ({ messages }) =>
  [...new Set(messageText(messages[0]).match(/[A-Z]{4,}\d*/g))].join(" ") || "-";

/** A world whose agent has `memory`. Each forum that `open` makes has the same Ada in it. */
export async function createMemoryWorld(t, { script = obedient, agent, agents, tools } = {}) {
  const world = await createWorld(t);
  const model = strictModel(script, { summarise: repeatAll });
  const others = Object.entries(agents ?? {}).map(([name, settings]) => [name, { model, ...settings }]);
  await world.worker({ tools, agents: { agent: { model, memory: true, ...agent }, ...Object.fromEntries(others) } });
  const forum = await world.forum();

  /** Posts, waits for all that follows, and gives the requests that were made meanwhile. */
  async function requestsFor(speaker, words, options) {
    const before = model.requests.length;
    await speaker.say(text(words), options);
    await world.settled();
    return model.requests.slice(before);
  }
  return {
    ...{ world, db: world.db, model, forum, requestsFor },
    memories: forum.tenant.memories,
    adaId: forum.user.actor.id,
    open: (options) => world.forum(options),
    /** What the last of them held. */
    promptFor: async (...post) => shown((await requestsFor(...post)).at(-1)),
  };
}

export const remember = (key, value) => `remember ${JSON.stringify({ key, text: value })}`;
