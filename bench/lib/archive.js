// A large history whose words follow Zipf's law, as those of a natural language do. It is written straight into the
// tables, since posting it would take many times as long.
import { textBody } from "./stack.js";

const vocabularySize = 50_000;
const batchSize = 10_000;
const stopWords = "the i to and a you it of is that in my for have with on this be was so but we are not can".split(
  " ",
);
const syllables = [..."bdfgklmnprstvz"].flatMap((consonant) => [..."aiou"].map((vowel) => consonant + vowel));

const spell = (number) =>
  number ? spell(Math.floor(number / syllables.length)) + syllables[number % syllables.length] : "";

/** Every third of the commonest words is no stop word, so that questions have very common words to look for. */
export function wordAt(rank) {
  const stopWord = rank % 3 !== 0 && stopWords[rank - 1 - Math.floor(rank / 3)];
  return stopWord || `${spell(rank + syllables.length)}k`;
}
const vocabulary = Array.from({ length: vocabularySize }, (_, index) => wordAt(index + 1));

/** The same words for the same seed, 5 to 35 of them. */
export function wordsOf(seed) {
  let state = seed;
  function random() {
    state = (state + 0x9e3779b9) | 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    return (Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97) >>> 0) / 2 ** 32;
  }
  const anyWord = () => vocabulary[Math.round(0.5 * (2 * vocabularySize) ** random()) - 1];
  return Array.from({ length: 5 + Math.floor(random() * 31) }, anyWord);
}

export const sentence = (seed) => `${wordsOf(seed).join(" ")}.`;

/**
 * Fills the tenant `bench` with forums of equal size. Message `n` says `sentence(n)`.
 * Returns the forums' ids, and the actors who are in every forum, in every 50th, and in every 500th.
 */
export async function loadArchive(db, { messages, forums }) {
  const query = async (sql, ...values) => (await db.query(sql, values)).rows;
  const stints = await query(
    `with forums as materialized (
       select n, (select id from yoke.conversation_create('bench', key => n::text)) from generate_series(0, $1 - 1) n
     ), actors as materialized (
       select every, (select id from yoke.conversation_create_actor('bench', key => every::text))
       from unnest('{1,50,500}'::int[]) every
     )
     insert into yoke.participants (tenant_id, conversation_id, actor_id)
     select 'bench', f.id, a.id from forums f join actors a on f.n % a.every = 0 order by f.n, a.every
     returning id, conversation_id, actor_id`,
    forums,
  );
  const viewers = stints.slice(0, 3).map((stint) => stint.actor_id);
  const authors = stints.filter((stint) => stint.actor_id === viewers[0]);
  const perForum = messages / forums;

  const [{ definition }] = await query("select pg_get_indexdef('yoke.messages_words'::regclass) as definition");
  await query("drop index yoke.messages_words");
  for (let first = 0; first < messages; first += batchSize) {
    const rows = Array.from({ length: Math.min(batchSize, messages - first) }, (_, offset) => {
      const n = first + offset;
      const { id: author, conversation_id: forum } = authors[Math.floor(n / perForum)];
      return { author, forum, seq: (n % perForum) + 1, body: textBody(sentence(n)) };
    });
    await query(
      `insert into yoke.messages
         (id, tenant_id, conversation_id, seq, type, author_participant_id, body, created_at, in_monologue)
       select yoke_private.new_id(), 'bench', forum, seq, 'message', author, body, clock_timestamp(), false
       from jsonb_to_recordset($1) as r (author uuid, forum uuid, seq integer, body jsonb)`,
      JSON.stringify(rows),
    );
  }
  await query("update yoke.conversations set last_seq = $1, last_message_at = clock_timestamp()", perForum);
  await query(definition);
  await query("vacuum analyze");
  return { viewers, authors };
}

/** Three to eight words of message `n`, and two that have nothing to do with it. */
export function questionAbout(n) {
  const words = wordsOf(n).slice(0, 3 + (n % 6));
  return `What was ${words.join(" ")} about ${wordsOf(-n - 1)
    .slice(0, 2)
    .join(" or ")}?`;
}
