import fc from "fast-check";
import t from "tap";
import { createDatabase } from "../support/database.js";

const db = await createDatabase(t);

/** The next firings, to the minute, in UTC. */
async function firings(cron, after, count, zone = "UTC") {
  const times = [];
  for (let at = new Date(`${after}Z`); times.length < count; times.push(at.toISOString().slice(0, 16))) {
    ({ at } = await db.one("select yoke_private.cron_next($1, $2, $3) as at", [cron, zone, at]));
  }
  return times;
}

async function check(t, rows) {
  for (const [cron, zone, after, ...expected] of rows) {
    t.same(await firings(cron, after, expected.length, zone), expected, `${cron} in ${zone}`);
  }
}

t.test("lists, ranges, steps and names", (t) =>
  check(t, [
    ["* * * * *", "UTC", "2030-12-31T23:58:30", "2030-12-31T23:59", "2031-01-01T00:00"],
    ["5,10-30/20 9 * * *", "UTC", "2030-01-01T09:05", "2030-01-01T09:10", "2030-01-01T09:30", "2030-01-02T09:05"],
    ["40/15 */12 * * *", "UTC", "2030-01-01T00:00", "2030-01-01T00:40", "2030-01-01T00:55", "2030-01-01T12:40"],
    ["\t00  09 * * MON-Friday\r\n", "UTC", "2030-01-04T08:00", "2030-01-04T09:00", "2030-01-07T09:00"],
    ["0 0 * * sat-sun", "UTC", "2030-01-01T00:00", "2030-01-05T00:00", "2030-01-06T00:00", "2030-01-12T00:00"],
    ["0 0 * * 7", "UTC", "2030-01-01T00:00", "2030-01-06T00:00"],
    ["0 0 31 feb-may *", "UTC", "2030-01-01T00:00", "2030-03-31T00:00", "2030-05-31T00:00"],
    ["@monthly", "Asia/Kathmandu", "2030-01-15T00:00", "2030-01-31T18:15"],
    ["0 0 29 2 *", "UTC", "2096-03-01T00:00", "2104-02-29T00:00"],
  ]),
);

t.test("two restricted day fields are alternatives, unless one starts with a star", (t) =>
  check(t, [
    ["0 0 13 * fri", "UTC", "2030-01-10T00:00", "2030-01-11T00:00", "2030-01-13T00:00", "2030-01-18T00:00"],
    ["0 0 30 2 mon", "UTC", "2030-01-10T00:00", "2030-02-04T00:00"],
    ["0 0 */2 * fri", "UTC", "2030-01-01T00:00", "2030-01-11T00:00", "2030-01-25T00:00"],
    ["0 0 29 2 */7", "UTC", "2088-03-01T00:00", "2128-02-29T00:00"],
  ]),
);

t.test("a skipped time fires late, and a repeated one fires once", (t) =>
  check(t, [
    ["30 2 * * *", "America/New_York", "2026-03-07T08:00", "2026-03-08T07:30", "2026-03-09T06:30"],
    ["30 2,3 * * *", "America/New_York", "2026-03-08T00:00", "2026-03-08T07:30", "2026-03-09T06:30"],
    ["30 1 * * *", "America/New_York", "2026-11-01T00:00", "2026-11-01T05:30", "2026-11-02T06:30"],
    ["15 2 * * *", "Australia/Lord_Howe", "2026-10-03T00:00", "2026-10-03T15:45", "2026-10-04T15:15"],
    ["30 23 * * *", "America/Nuuk", "2026-03-29T01:10", "2026-03-29T01:30", "2026-03-30T00:30"],
  ]),
);

t.test("a schedule for every hour keeps its pace while the clocks change", (t) =>
  check(t, [
    ["30 * * * *", "America/New_York", "2026-11-01T05:00", "2026-11-01T05:30", "2026-11-01T06:30", "2026-11-01T07:30"],
    ["30 * * * *", "America/New_York", "2026-03-08T06:00", "2026-03-08T06:30", "2026-03-08T07:30", "2026-03-08T08:30"],
  ]),
);

t.test("around a change of the clocks, it agrees with watching them minute by minute", async (t) => {
  const changes = [
    ["Europe/Paris", "2026-03-29T01:00Z"],
    ["Europe/Paris", "2026-10-25T01:00Z"],
    ["America/Santiago", "2026-04-05T03:00Z"],
    ["America/Santiago", "2026-09-06T04:00Z"],
    ["Antarctica/Troll", "2026-10-25T01:00Z"],
    ["Australia/Lord_Howe", "2026-04-04T15:00Z"],
  ];
  const minutes = fc.subarray([0, 10, 29, 30, 59], { minLength: 1 });
  const hours = fc.subarray([0, 1, 2, 3, 4, 22, 23], { minLength: 1 });
  const offset = fc.integer({ min: -200, max: 200 });
  const property = fc.asyncProperty(fc.constantFrom(...changes), minutes, hours, offset, async (change, m, h, lead) => {
    const { actual, expected } = await db.one(
      `with clock as (
         select at, at at time zone $1 as shows, (at - interval '1 minute') at time zone $1 + interval '1 minute' as due
         from generate_series($2::timestamptz - interval '7 hours', $2::timestamptz + interval '26 hours', '1 minute') at
       ), first_seen as (
         select min(at + greatest(wanted - due, '0') * (wanted < shows)::integer) as at
         from clock, generate_series(least(due, shows), shows, '1 minute') wanted
         where date_part('minute', wanted) = any ($3::int[]) and date_part('hour', wanted) = any ($4::int[]) group by wanted
       )
       select min(at) as expected, yoke_private.cron_next($5, $1, $2) as actual from first_seen where at > $2`,
      [change[0], new Date(Date.parse(change[1]) + lead * 60_000), m, h, `${m} ${h} * * *`],
    );
    return actual.getTime() === expected.getTime();
  });
  await t.resolves(fc.assert(property, { seed: 4, numRuns: 150 }));
});

t.test("a malformed expression is refused by its field", async (t) => {
  for (const [cron, message] of [
    ["", /cron must not be empty/],
    ["0 0 9 * * *", /5 fields .* has 6/],
    ["@reboot", /5 fields/],
    ["60 * * * *", /minute "60" must be \*, a value from 0 to 59/],
    ["* 24 * * *", /hour "24"/],
    ["* * 0 * *", /day of month "0"/],
    ["* * L * *", /day of month "l"/],
    ["* * * mon *", /month "mon"/],
    ["* * * * 1#2", /day of week "1#2"/],
    ["1,,2 * * * *", /minute ""/],
    ["*-5 * * * *", /minute "\*-5"/],
    ["99999999999 * * * *", /minute/],
    ["* 22-2 * * *", /runs backwards/],
    ["*/0 * * * *", /step from 1 to 60/],
    ["*/90 * * * *", /step from 1 to 60/],
  ]) {
    await t.rejects(firings(cron, "2030-01-01T00:00", 1), { code: "YK400", message }, cron);
  }
});
