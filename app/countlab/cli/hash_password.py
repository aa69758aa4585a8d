"""`countlab hash-password`: what to store in place of a password."""

import argparse
import getpass
import sys

import stats_core as sc


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It asks for the password, or reads one line from a pipe."


def run(args: argparse.Namespace) -> int:
    from countlab.server.login.accounts import HASHES

    if sys.stdin.isatty():
        password = getpass.getpass()
        if getpass.getpass("Again: ") != password:
            raise sc.InputError("password", "The two passwords differ.")
    else:
        password = sys.stdin.readline()
    if not (password := password.strip()):  # as the login form does
        raise sc.InputError("password", "The password is empty.")
    print(HASHES.hash(password))
    return 0
