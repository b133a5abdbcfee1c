/** Customers who each open a forum and post once. `query(sql, params)` gives rows. */
export function createCrowd(query) {
  let asked = 0;
  return {
    /** Posts "question N" in each of `count` new forums, or else `text`. */
    async ask(count, { tenantId = "acme", agent = "agent", text = null } = {}) {
      const first = asked + 1;
      asked += count;
      await query(
        `select count(*) from generate_series($3::integer, $4) n,
           yoke.conversation_create($1, key => 'forum ' || n) forum,
           yoke.conversation_add_participant($1, forum.id, (select id from yoke.agent_create($1, $2))) agent,
           yoke.conversation_create_actor($1, key => agent.id::text) actor,
           yoke.conversation_add_participant($1, forum.id, actor.id) person,
           yoke.conversation_post_message($1, forum.id, person.id, jsonb_build_object('parts', jsonb_build_array(
             jsonb_build_object('type', 'text', 'text', coalesce($5, 'question ' || n))
           )))`,
        [tenantId, agent, first, asked, text],
      );
    },

    /** Each forum's question, when it was asked, and the replies, with the time of the last. */
    exchanges: () =>
      query(
        `select q.body #>> '{parts,0,text}' as question, q.created_at as "askedAt", r.replies, r.at as "answeredAt"
         from yoke.conversations f join yoke.messages q on q.conversation_id = f.id and q.seq = 1, lateral (
           select coalesce(array_agg(m.body #>> '{parts,0,text}'), '{}') as replies, max(m.created_at) as at
           from yoke.messages m where m.conversation_id = f.id and m.seq > 1
         ) r
         where f.key like 'forum %' order by q.created_at`,
      ),
  };
}

export const isAnsweredOnce = ({ question, replies }) => replies.length === 1 && replies[0] === `re: ${question}`;

/** The most of these times, in milliseconds, that fall within one span. */
export function peak(times, spanMs = 1000) {
  return Math.max(0, ...times.map((start) => times.filter((time) => time >= start && time < +start + spanMs).length));
}
