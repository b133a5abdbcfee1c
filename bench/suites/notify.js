// The ceiling that NOTIFY's commit lock puts on plain SQL posts. No worker runs, so only posting is measured.
import pg from "pg";
import { elapsedMs, inParallel, printTable } from "../lib/measure.js";
import { prose, startStack, textBody } from "../lib/stack.js";

/** `commitDelayUs` stands in for a slower disk or a synchronous replica, whose wait is also spent inside the lock. */
async function postsPerSecond(databaseUrl, forums, { notify, commitDelayUs, seconds }) {
  const options = `-c yoke.notify=${notify} -c commit_siblings=0 -c commit_delay=${commitDelayUs}`;
  const pool = new pg.Pool({ connectionString: databaseUrl, max: forums.length, options }).on("error", () => {});
  const text = "select seq from yoke.conversation_post_message($1, $2, $3, $4)";
  const post = (forum) =>
    pool.query({ name: "post", text, values: [forum.tenantId, forum.id, forum.participantId, textBody(prose())] });
  await Promise.all(forums.map(post));

  let posts = 0;
  const endAt = performance.now() + seconds * 1000;
  const ms = await elapsedMs(() =>
    inParallel(forums.length, async (lane) => {
      for (; performance.now() < endAt; posts++) await post(forums[lane]);
    }),
  );
  await pool.end();
  return (1000 * posts) / ms;
}

export const run = ({ withDatabase, options }) =>
  withDatabase(async (databaseUrl) => {
    const stack = await startStack(databaseUrl);
    const forums = await inParallel(32, () => stack.openForum());
    await stack.stop();
    const rows = [];
    for (const commitDelayUs of [0, 2000]) {
      const rate = (notify) =>
        postsPerSecond(databaseUrl, forums, { notify, commitDelayUs, seconds: Number(options.seconds ?? 4) });
      rows.push({
        commit: commitDelayUs ? "2 ms slower" : "this disk",
        notifying: await rate("on"),
        "yoke.notify = off": await rate("off"),
      });
    }
    printTable("NOTIFY: posts/s from 32 connections", rows);
  });
