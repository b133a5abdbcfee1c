"""The support desk's command line. Each command is a function of desk.py."""

import argparse

import psycopg

import desk

COMMANDS = [
    (desk.setup,),
    (desk.say, "shop", "customer", "text"),
    (desk.transcript, "shop", "customer"),
    (desk.approvals, "shop"),
    (desk.approve, "shop", "call", "by"),
    (desk.deny, "shop", "call", "by", "reason"),
    (desk.held, "shop"),
    (desk.release, "shop", "reply", "by", "text"),
    (desk.costs,),
    (desk.payments,),
]

parser = argparse.ArgumentParser(description=__doc__)
commands = parser.add_subparsers(required=True, metavar="COMMAND")
for run, *names in COMMANDS:
    command = commands.add_parser(run.__name__, help=run.__doc__)
    command.set_defaults(run=run)
    for name in names:
        command.add_argument(name)
arguments = vars(parser.parse_args())

try:
    with desk.connect() as db:
        result = arguments.pop("run")(db, **arguments)
except psycopg.Error as error:
    raise SystemExit(str(error))

if isinstance(result, list):
    for row in result:
        print(*row, sep=" | ")
