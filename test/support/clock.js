/** Moves the database's clock by an interval such as "16 minutes", for every connection at once. It goes on ticking. */
export async function advanceClock(db, interval) {
  const { offset } = await db.one("select (yoke_private.clock_offset() + $1)::text as offset", [interval]);
  await db.query(
    `create or replace function yoke_private.clock_offset() returns interval language sql stable return interval '${offset}'`,
  );
}

/** The time by the database's clock. */
export const readClock = async (db) => (await db.one("select yoke_private.clock() as time")).time;
