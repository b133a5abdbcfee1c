"""A support desk for many shops. It reaches Yoke through SQL alone."""

import os
import select
from pathlib import Path

import psycopg
from psycopg.rows import namedtuple_row
from psycopg.types.json import Jsonb


def connect():
    if not os.environ.get("DATABASE_URL"):
        raise SystemExit("Set DATABASE_URL.")
    return psycopg.connect(os.environ["DATABASE_URL"], autocommit=True, row_factory=namedtuple_row)


def one(db, statement, *values):
    return db.execute(statement, values).fetchone()


def every(db, statement, *values):
    return db.execute(statement, values).fetchall()


def setup(db):
    """Create the shops' tables, tools, hooks and agents. Run it again after you edit agents.sql."""
    with db.transaction():
        for name in ["shop.sql", "agents.sql"]:
            db.execute(Path(__file__).with_name(name).read_text())


# What customers do


def open_ticket(db, shop, customer):
    """Gives the customer's stint in their forum. Each call returns what an earlier one made."""
    join = "select * from yoke.conversation_add_participant(%s, %s, %s)"
    forum = one(db, "select id from yoke.conversation_create(%s, key => %s)", shop, customer)
    name = Jsonb({"name": customer})
    person = one(db, "select id from yoke.conversation_create_actor(%s, %s, key => %s)", shop, name, customer)
    # Triage joins only a new ticket. Adding it on every post would bring it back after it has handed over.
    ticket = "insert into shop.tickets values (%s, %s, %s) on conflict do nothing returning forum_id"
    if one(db, ticket, shop, customer, forum.id):
        triage = one(db, "select id from yoke.agent_create(%s, 'triage')", shop)
        one(db, join, shop, forum.id, triage.id)
    return one(db, join, shop, forum.id, person.id)


def say(db, shop, customer, text):
    """Post as a customer."""
    with db.transaction():
        stint = open_ticket(db, shop, customer)
        body = Jsonb({"parts": [{"type": "text", "text": text}]})
        post = "select id, conversation_id, seq from yoke.conversation_post_message(%s, %s, %s, %s)"
        return one(db, post, shop, stint.conversation_id, stint.id, body)


def transcript(db, shop, customer, after_seq=None):
    """List the latest messages of a customer's ticket."""
    return every(
        db,
        """select author.metadata ->> 'name' as author, jsonb_path_query(m.body, '$.parts[*].text') #>> '{}' as text
           from shop.tickets t
           join yoke.actors viewer on viewer.tenant_id = t.tenant_id and viewer.key = t.customer
           cross join yoke.conversation_list_messages(t.tenant_id, t.forum_id, viewer.id, after_seq => %s) m
           join yoke.participants p on p.tenant_id = m.tenant_id and p.id = m.author_participant_id
           join yoke.actors author on author.tenant_id = p.tenant_id and author.id = p.actor_id
           where t.tenant_id = %s and t.customer = %s order by m.seq""",
        after_seq,
        shop,
        customer,
    )


# What a shop's staff do. Yoke records `by` as it is given, so a real app takes it from its login.


def approvals(db, shop):
    """List the calls that wait for a decision."""
    return every(db, "select id, name, input from yoke.tool_list_approvals(%s, status => 'pending')", shop)


def approve(db, shop, call, by):
    """Let a call run."""
    one(db, "select from yoke.tool_approve(%s, %s, %s)", shop, call, by)


def deny(db, shop, call, by, reason):
    """Refuse a call. The agent is told the reason."""
    one(db, "select from yoke.tool_deny(%s, %s, %s, %s)", shop, call, by, reason)


def held(db, shop):
    """List the replies that the review has kept back."""
    return every(db, "select id, reason, text from yoke.reply_list_held(%s)", shop)


def release(db, shop, reply, by, text):
    """Send this text in place of a held reply."""
    one(db, "select from yoke.reply_release(%s, %s, %s, %s)", shop, reply, by, text)


# What you do, who run the desk for all the shops


def costs(db):
    """List what each shop has cost this month in US dollars, sub-agents included."""
    return every(
        db,
        """select tenant_id, round(sum(cost), 6) as dollars from yoke.usage
           where created_at >= date_trunc('month', now()) group by tenant_id order by tenant_id""",
    )


def refund(db, call):
    """The refund and the call's result commit together, so a crash can neither lose nor repeat it."""
    with db.transaction():
        # The model wrote the input, and can be talked into anything. The tenant and the requester come from Yoke.
        paid = one(
            db,
            """insert into shop.refunds
               select o.tenant_id, o.id, o.cents from shop.orders o
               join yoke.actors requester on requester.tenant_id = o.tenant_id and requester.key = o.customer
               where o.tenant_id = %s and requester.id = %s and o.id = %s
               on conflict do nothing returning cents""",
            call.tenant_id,
            call.requester_actor_id,
            call.input["id"],
        )
        output = {"refundedCents": paid.cents} if paid else "This customer has no such order left to refund."
        complete = "select from yoke.tool_complete(%s, %s, %s, is_error => %s)"
        one(db, complete, call.tenant_id, call.id, Jsonb(output), not paid)


def pay_approved(db):
    while call := one(db, "select * from yoke.tool_claim('{refund}')"):
        try:
            refund(db, call)
        except psycopg.Error as error:
            if error.sqlstate != "YK409":
                raise
            print(f"Call {call.id} ended meanwhile, so nothing was paid.")


def payments(db):
    """Carry out approved refunds until stopped."""
    db.execute("listen yoke_tools")
    while True:
        pay_approved(db)
        # A notification ends the wait early. The timeout picks up a missed one, or an abandoned claim.
        select.select([db], [], [], 1)
