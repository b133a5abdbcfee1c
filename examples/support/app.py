"""A shop's support desk. It reaches Yoke through SQL alone."""

import argparse
import os
import select
from pathlib import Path

import psycopg
from psycopg.rows import namedtuple_row
from psycopg.types.json import Jsonb

TENANT = "shop"


def one(db, statement, *values):
    return db.execute(statement, values).fetchone()


def open_ticket(db, customer):
    """Gives the customer's stint in their conversation. Each call returns what an earlier one made."""
    forum = one(db, "select id from yoke.conversation_create(%s, key => %s)", TENANT, customer)
    agent = one(db, "select id from yoke.agent_create(%s, 'support')", TENANT)
    name = Jsonb({"name": customer})
    person = one(db, "select id from yoke.conversation_create_actor(%s, %s, key => %s)", TENANT, name, customer)
    join = "select * from yoke.conversation_add_participant(%s, %s, %s)"
    one(db, join, TENANT, forum.id, agent.id)
    return one(db, join, TENANT, forum.id, person.id)


def setup(db):
    """Create the shop's tables, tools and agent."""
    db.execute(Path(__file__).with_name("schema.sql").read_text())


def say(db, customer, text):
    """Post as a customer."""
    with db.transaction():
        stint = open_ticket(db, customer)
        body = Jsonb({"parts": [{"type": "text", "text": text}]})
        one(db, "select from yoke.conversation_post_message(%s, %s, %s, %s)", TENANT, stint.conversation_id, stint.id, body)


def transcript(db, customer):
    """Print a customer's conversation."""
    stint = open_ticket(db, customer)
    page = "select * from yoke.conversation_list_messages(%s, %s, %s)"
    for message in db.execute(page, (TENANT, stint.conversation_id, stint.actor_id)):
        speaker = customer if message.author_participant_id == stint.id else "support"
        print(f"{speaker}:", *(part.get("text", "") for part in message.body["parts"]))


def approvals(db):
    """List the calls that wait for a decision."""
    for call in db.execute("select * from yoke.approvals where tenant_id = %s and status = 'pending'", (TENANT,)):
        print(call.id, call.name, call.input)


def approve(db, call, by):
    """Let a call run."""
    one(db, "select from yoke.tool_approve(%s, %s, %s)", TENANT, call, by)


def deny(db, call, by, reason):
    """Refuse a call. The agent is told the reason."""
    one(db, "select from yoke.tool_deny(%s, %s, %s, %s)", TENANT, call, by, reason)


def pay(db, call):
    """The refund and the call's result commit together, so a crash can neither lose nor repeat it."""
    with db.transaction():
        refund = one(
            db,
            """insert into shop.refunds select tenant_id, id, cents from shop.orders_by_conversation
               where conversation_id = %s and id = %s on conflict do nothing returning cents""",
            call.conversation_id,
            call.input["id"],
        )
        output = {"refundedCents": refund.cents} if refund else "There is no such order left to refund."
        one(db, "select from yoke.tool_complete(%s, %s, %s, %s)", call.tenant_id, call.id, Jsonb(output), not refund)


def payments(db):
    """Carry out approved refunds until stopped."""
    db.execute("listen yoke_tools")
    while True:
        call = one(db, "select * from yoke.tool_claim('{refund}', tenant_id => %s)", TENANT)
        if not call:
            # A notification ends the wait early. The timeout picks up a missed one, or an abandoned claim.
            select.select([db], [], [], 1)
            continue
        try:
            pay(db, call)
        except psycopg.Error as error:
            if error.sqlstate != "YK409":
                raise
            print(f"Call {call.id} ended meanwhile, so nothing was paid.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for run, *names in [
        (setup,),
        (say, "customer", "text"),
        (transcript, "customer"),
        (approvals,),
        (approve, "call", "by"),
        (deny, "call", "by", "reason"),
        (payments,),
    ]:
        command = commands.add_parser(run.__name__, help=run.__doc__)
        command.set_defaults(run=run)
        for name in names:
            command.add_argument(name)
    arguments = vars(parser.parse_args())
    if not os.environ.get("DATABASE_URL"):
        parser.error("set DATABASE_URL")
    try:
        with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True, row_factory=namedtuple_row) as db:
            arguments.pop("run")(db, **arguments)
    except psycopg.Error as error:
        raise SystemExit(error.diag.message_primary or str(error))


if __name__ == "__main__":
    main()
