import { withConnection } from "../../dist/db/connections/with-connection.js";

/** What the outside may have seen of a server's commits. */
const facts = {
  events: "select s.id from chaos.forums f join yoke.stream s on s.conversation_id = f.id",
  calls: "select id, attempts from yoke_private.tool_calls where tenant_id <> 'hostile'",
  sends: `select d.id, f.number as forum, m.body #>> '{parts,0,text}' as text
    from yoke.deliveries d join chaos.forums f on f.id = d.conversation_id join yoke.messages m on m.id = d.message_id
    where d.bridge = 'slack' and (d.pieces_sent > 0 or d.in_doubt)`,
};

const read = (url) =>
  withConnection(url, async (client) => {
    const found = {};
    for (const [name, sql] of Object.entries(facts)) {
      found[name] = new Map((await client.query(sql)).rows.map((row) => [row.id, row]));
    }
    return found;
  });

/** Compares an old primary with its successor while nobody writes to either, and gives what only the old one has. */
export async function findLosses(oldUrl, newUrl) {
  const [old, kept] = await Promise.all([read(oldUrl), read(newUrl)]);
  const missing = (name) => [...old[name].values()].filter(({ id }) => !kept[name].has(id));
  return {
    lost_events: missing("events"),
    lost_calls: missing("calls"),
    lost_starts: [...old.calls.values()]
      .map(({ id, attempts }) => ({ call_id: id, starts: attempts - (kept.calls.get(id)?.attempts ?? 0) }))
      .filter(({ starts }) => starts > 0),
    lost_sends: missing("sends"),
  };
}
