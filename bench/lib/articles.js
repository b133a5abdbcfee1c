// Made-up articles whose words are as unevenly common as a language's, and questions that one passage answers.
import { repeat } from "./measure.js";

const vocabulary = 50_000;
export const passagesPerArticle = 10;

/** Gives the same numbers from 0 to 1 for the same seed. */
function randomFrom(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b9) | 1;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
}

/** The word of a rank, from 1. It is made of letters, so that it has forms to look for. */
export const wordAt = (rank) => `z${String(rank).replace(/\d/g, (digit) => `${"bdfgklmnpt"[digit]}o`)}rk`;

/** By Zipf's law: a word is as common as its rank is low. One in four has an ending. */
function words(count, random) {
  const ending = () => (random() < 0.75 ? "" : ["s", "ed", "ing"][Math.floor(random() * 3)]);
  return Array.from({ length: count }, () => wordAt(Math.floor(vocabulary ** random())) + ending());
}

export function article(number) {
  const random = randomFrom(number);
  const sections = Array.from({ length: passagesPerArticle }, () => ({
    heading: words(3, random).join(" "),
    words: words(30 + Math.floor(random() * 70), random),
  }));
  const body = sections.map(({ heading, words }) => `## ${heading}\n${words.join(" ")}.`).join("\n\n");
  return { title: words(4, random).join(" "), body, sections };
}

export const putArticles = (documents, collection, from, to) =>
  repeat(to - from, 2, (index) => documents.put(collection, String(from + index), article(from + index)));

/** Five words of one passage among the first `articles`, and one from elsewhere. */
export function question(number, articles) {
  const random = randomFrom(-number - 2);
  const pick = (count) => Math.floor(random() * count);
  const [key, section] = [pick(articles), pick(passagesPerArticle)];
  const own = article(key).sections[section].words;
  const asked = [...Array.from({ length: 5 }, () => own[pick(own.length)]), ...words(1, random)];
  return { query: `How do I ${asked.join(" ")}?`, key: String(key), ordinal: section + 1 };
}
