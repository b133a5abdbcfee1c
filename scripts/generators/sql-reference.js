// Describes schema yoke in Markdown, from the comments and access rules of a migrated database.
export const path = "docs/sql-reference.md";

const functionsSql = `
  select p.proname as name, obj_description(p.oid, 'pg_proc') as comment, coalesce(r.level, 'owner') as level,
    pg_get_function_arguments(p.oid) as args, pg_get_function_result(p.oid) as result
  from pg_proc p left join yoke_private.access_rules r on r.object = 'yoke.' || p.proname
  where p.pronamespace = 'yoke'::regnamespace order by p.proname`;

const relationsSql = `
  select c.relname as name, obj_description(c.oid, 'pg_class') as comment, coalesce(r.level, 'owner') as level, (
    select json_agg(array[a.attname::text, format_type(a.atttypid, a.atttypmod), col_description(c.oid, a.attnum)] order by a.attnum)
    from pg_attribute a where a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
  ) as columns
  from pg_class c left join yoke_private.access_rules r on r.object = 'yoke.' || c.relname
  where c.relnamespace = 'yoke'::regnamespace and c.relkind = $1 order by c.relname`;

const introduction = `# SQL reference

Every function, table and view in schema \`yoke\`, with the lowest [level](security.md) that may use it. The same
descriptions show in psql under \`\\df+ yoke.*\` and \`\\d+ yoke.*\`. [SQL](sql.md) covers bodies, errors, limits and the
stream. \`npm run generate\` writes this page from the database's comments.`;

const prose = (comment) => (comment ?? "").replace(/[<|*]/g, "\\$&");
const heading = ({ name, comment, level }) => `### ${name}\n\n${prose(comment)} Level: \`${level}\`.`;
const asTyped = (sql) =>
  sql
    .replaceAll("timestamp with time zone", "timestamptz")
    .replace(/('|NULL)::[\w[\]]+/g, "$1")
    .replace(/\b(DEFAULT|NULL|OUT|SETOF|TABLE)\b/g, (keyword) => keyword.toLowerCase());

function describeFunction(entry) {
  const args = asTyped(entry.args);
  const list = args.length > 70 ? `\n  ${args.split(/, (?=[a-z_"]+ )/).join(",\n  ")}\n` : args;
  return `${heading(entry)}\n\n\`\`\`text\nyoke.${entry.name}(${list})\nreturns ${asTyped(entry.result)}\n\`\`\``;
}

function describeRelation(entry) {
  const rows = entry.columns.map(([name, type, comment]) => `| \`${name}\` | ${asTyped(type)} | ${prose(comment)} |`);
  return `${heading(entry)}\n\n| Column | Type | Notes |\n|---|---|---|\n${rows.join("\n")}`;
}

export async function generate(db) {
  const sections = [
    ["Functions", await db.query(functionsSql), describeFunction],
    ["Tables", await db.query(relationsSql, ["r"]), describeRelation],
    ["Views", await db.query(relationsSql, ["v"]), describeRelation],
  ];
  const blocks = sections.flatMap(([title, entries, describe]) => [
    `## ${title}`,
    entries.map(({ name }) => `[${name}](#${name})`).join(",\n"),
    ...entries.map(describe),
  ]);
  return `${[introduction, ...blocks].join("\n\n")}\n`;
}
