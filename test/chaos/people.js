import { text } from "../support/world.js";
import { toolsOf } from "./agents.js";
import { seeded } from "./random.js";

const agentNames = ["plain", "plain", "connected", "reviewed", "front"];

/** The people of the run: one in each forum, spread over three tenants. */
export class People {
  /** Posts into an idle forum, each of which starts a turn. */
  turnsStarted = 0;
  #forums = new Map();

  constructor({ yoke, pool, query, retry, seed, evidence, outside }) {
    Object.assign(this, { yoke, pool, query, retry, seed, evidence, outside });
  }

  /** One forum in eighteen is a Slack thread. */
  async openForum(number) {
    const tenantId = `tenant${number % 3}`;
    const { conversations, agents } = this.yoke.tenant(tenantId);
    const inSlack = number % 18 === 0;
    const name = agentNames[number % agentNames.length];
    const id = inSlack ? await this.#openThread(tenantId, number, name) : (await conversations.create()).id;
    const stint = await conversations.addParticipant(id, (await conversations.createActor()).id);
    const agent = await agents.create(name);
    await conversations.addParticipant(id, agent.id);
    await this.query("insert into chaos.forums values ($1, $2, $3, $4, $5)", [number, id, tenantId, inSlack, name]);
    const random = seeded(this.seed, `forum ${number}`);
    const posts = inSlack ? 1 : 0;
    this.#forums.set(id, { id, number, tenantId, authorParticipantId: stint.id, name, agent, random, posts });
  }

  /** The message that opens a thread is its forum's first post. */
  async #openThread(tenantId, forum, agent) {
    const thread = await this.outside.openThread(forum);
    const event = {
      kind: "message",
      id: thread,
      at: 1,
      thread,
      user: "ada",
      agent,
      ...text(`${forum}/1 ${toolsOf[agent][0]}`),
    };
    await this.query("select yoke.bridge_receive($1, 'slack', $2)", [tenantId, event]);
    const [opened] = await this.query("select * from yoke.bridge_lookup($1, 'slack', $2, $2)", [tenantId, thread]);
    this.evidence.posts.push({ forum, number: 1, message_id: opened.message_id });
    return opened.conversation_id;
  }

  /** Starts up to `count` turns, in the forums that have been idle longest. */
  async speak(count) {
    const idle = await this.query(
      `select f.id from chaos.forums f join yoke.conversations c on c.id = f.id
       where f.id not in (
         select j.forum_id from yoke_private.joins j where j.id in (
           select join_id from yoke_private.outbox where tenant_id <> 'hostile'
           union all select join_id from yoke_private.live_turns
         )
       )
       order by c.last_message_at nulls first limit $1`,
      [count],
    );
    const forums = idle.flatMap(({ id }) => this.#forums.get(id) ?? []);
    await Promise.all(forums.map((forum) => this.#takeTurn(forum)));
    this.turnsStarted += forums.length;
  }

  async #takeTurn(forum) {
    const { random } = forum;
    if (random.chance(0.02)) await this.#postAndRollBack(forum);
    await this.#post(forum);
    // These land while the turn is queued or running.
    if (random.chance(0.1)) await this.#post(forum);
    if (random.chance(0.04) && forum.name !== "front")
      await this.query("select yoke.agent_compact($1, $2, $3)", [forum.tenantId, forum.id, forum.agent.id]);
  }

  /** Repeats a post whose answer was lost, as an app should: with the same clientMsgId. */
  async #post(forum) {
    const { id, tenantId, authorParticipantId, name } = forum;
    const number = ++forum.posts;
    const body = text(`${forum.number}/${number} ${forum.random.pick(toolsOf[name])}`, { clientMsgId: String(number) });
    const { conversations } = this.yoke.tenant(tenantId);
    const posted = await this.retry(() => conversations.postMessage(id, body, { authorParticipantId }));
    this.evidence.posts.push({ forum: forum.number, number, message_id: posted.id });
  }

  #postAndRollBack({ id, tenantId, authorParticipantId }) {
    const body = JSON.stringify(text("rolled back"));
    return this.retry(() =>
      this.pool.query(
        `begin; select yoke.conversation_post_message('${tenantId}', '${id}', '${authorParticipantId}', '${body}'); rollback`,
      ),
    );
  }
}
