// The worst that one tenant can do. Each entry prepares for a tenant of api-tenant.js, whose workers have
// agents.js, and gives a function that misbehaves until its signal aborts. A `scale` below 1 shrinks what stays stored.
import { setTimeout as sleep } from "node:timers/promises";

/** Varied words, which PostgreSQL cannot compress away. */
export function words(characters, vocabulary = 50_000) {
  const parts = [];
  for (let length = 0, state = characters; length <= characters; length += parts.at(-1).length + 1) {
    state = (state * 48_271) % 2_147_483_647;
    parts.push(`w${(state % vocabulary).toString(36)}`);
  }
  return parts.join(" ").slice(0, characters);
}

const times = (count, make) => Array.from({ length: Math.ceil(count) }, (_, index) => make(index));
const megabyte = () => words(1_000_000);
const encoded = (value) => Buffer.from(JSON.stringify(value));

/** Has `lanes` callers repeat `act(signal, lane)`, each with a pause in between. */
const repeating =
  (act, { lanes = 1, pauseMs = 0 } = {}) =>
  (signal) =>
    Promise.all(
      times(lanes, async (lane) => {
        while (!signal.aborted) {
          await act(signal, lane);
          await sleep(pauseMs, undefined, { signal }).catch(() => {});
        }
      }),
    );

const saying = (text, forumCount, pauseMs) => async (tenant) => {
  const forums = await Promise.all(times(forumCount, () => tenant.openForum()));
  return repeating((signal, lane) => forums[lane].post(text, signal), { lanes: forumCount, pauseMs });
};

async function branching(tenant, history, count, text) {
  const forum = await tenant.openForum({ history });
  return repeating((signal) => forum.postOnNewBranch(text, signal), { lanes: count, pauseMs: 10_000 });
}

export const misbehaviours = {
  "8 SQL calls that wait for a lock": saying("lock", 2, 2000),

  "150 slow turns on branches": (tenant) => branching(tenant, ["Hello"], 150, "slow"),

  "40 branches over 5 MB": (tenant, scale = 1) =>
    branching(tenant, Array(Math.ceil(1000 * scale)).fill(words(5000)), 40, "Well?"),

  "30 branches over twelve 1 MB posts": (tenant) => branching(tenant, Array(12).fill(megabyte()), 30, "Well?"),

  async "one post to 10,000 agents"(tenant, scale = 1) {
    const agents = times(10_000 * scale, (index) => `crowd-${index}`);
    const forum = await tenant.openForum({ agents, config: { model: "demo" } });
    return repeating((signal) => forum.post("Hello, all", signal), { pauseMs: 60_000 });
  },

  async "1 MB posts in a loop"(tenant, scale = 1) {
    const forum = await tenant.openForum();
    const body = encoded(forum.message(megabyte()));
    return repeating((signal) => forum.insist(forum.path, body, signal), { lanes: 4, pauseMs: 10_000 * (1 - scale) });
  },

  "models that stream for ever": saying("endless", 20, 2000),

  "200 tool results of 1 MB": saying("hoard", 1, 10_000),

  "a tool argument that is slow to match": saying("url", 2, 500),

  async "16 near-miss searches"(tenant, scale = 1) {
    // Every word is there, but never twice in a row, so the index rules nothing out.
    const cycle = times(40, (index) => `w${index}`);
    const text = `${cycle.join(" ")} `.repeat(6500);
    const forum = await tenant.openForum({ agents: [], history: Array(Math.ceil(30 * scale)).fill(text) });
    const phrases = cycle.slice(0, 36).map((word) => `"${word} ${word}"`);
    const path = `/search?${new URLSearchParams({ query: phrases.join(" or "), viewerActorId: forum.actorId })}`;
    return repeating((signal) => forum.insist(path, undefined, signal), { lanes: 16 });
  },

  async "eight 4 MiB bodies of [{},…]"(tenant) {
    const forum = await tenant.openForum({ agents: [] });
    const body = Buffer.from(`{"body":{"parts":[${"{},".repeat(1_398_000)}{}]}}`);
    return repeating((signal) => forum.insist(forum.path, body, signal), { lanes: 8 });
  },

  async "300 bodies that stall"(tenant) {
    const { token, path } = await tenant.openForum({ agents: [] });
    const body = Buffer.alloc(3_000_000, " ");
    return repeating((signal, lane) => tenant.stall(lane % 2 ? token : tenant.key, path, body, signal), { lanes: 300 });
  },
};
