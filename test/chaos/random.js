import { createHash } from "node:crypto";

/** Choices that follow from the seed. Each `purpose` has its own sequence, so one's timing cannot shift another's. */
export function seeded(seed, purpose) {
  let draws = 0;
  const next = () => createHash("sha256").update(`${seed} ${purpose} ${draws++}`).digest().readUInt32BE() / 2 ** 32;
  return {
    chance: (probability) => next() < probability,
    between: (low, high) => low + next() * (high - low),
    pick: (items) => items[Math.floor(next() * items.length)],
    shuffle: (items) =>
      items
        .map((item) => [next(), item])
        .sort(([a], [b]) => a - b)
        .map(([, item]) => item),
  };
}
