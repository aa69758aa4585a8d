"""`countlab serve`: settings come from flags, then the environment, then the defaults."""

import argparse
import os
import re
import sys
from collections.abc import Mapping
from dataclasses import fields
from difflib import get_close_matches
from typing import Any

import stats_core as sc
from countlab.server.settings import Settings, flag, is_for_login, variable

_SWITCH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_FROM_KUBERNETES = re.compile(r"_SERVICE_|_PORT($|_\d)")
_LIKENESS = 0.65


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        f"Each option is also an environment variable: {flag('port')} is {variable('port')}. "
        "Give secrets that way, since other users of a machine can see flags. "
        "Separate the items of a list with commas."
    )
    for setting in fields(Settings):
        name, text = flag(setting.name), setting.metadata["help"]
        if isinstance(setting.default, bool):
            parser.add_argument(name, action="store_const", const="true", help=text)
        else:
            text += f" (default: {setting.default})" if setting.default else ""
            parser.add_argument(
                name, action="append", metavar=setting.metadata["metavar"], help=text
            )


def run(args: argparse.Namespace) -> int:
    settings = read_settings(args, os.environ)
    from countlab.server.launch import serve

    serve(settings)
    return 0


def read_settings(args: argparse.Namespace, environment: Mapping[str, str]) -> Settings:
    _check_spelling(environment)
    values = {}
    for setting in fields(Settings):
        source, given = flag(setting.name), getattr(args, setting.name, None)
        if given is None:
            source = variable(setting.name)
            given = _variable(source, environment)
        texts = [given] if isinstance(given, str) else given or []
        if is_for_login(setting.name) and not all(text.strip(", ") for text in texts):
            raise sc.InputError(
                source, f"{source} is empty. Give it a value, or remove it to do without."
            )
        if any(texts) or (texts and source == flag(setting.name)):
            values[setting.name] = _convert(source, texts, type(setting.default))
    return Settings(**values)


def _check_spelling(environment: Mapping[str, str]) -> None:
    """Point out variables that are nearly a setting. If that is for login, refuse to start."""
    names = [setting.name for setting in fields(Settings)]
    for given in sorted(environment.keys() - map(variable, names)):
        start, _, rest = given.lower().partition("_")
        if start != "countlab" or _FROM_KUBERNETES.search(given):
            continue
        for meant in get_close_matches(rest, names, 1, _LIKENESS):
            message = f"{given} is not a setting. Did you mean {variable(meant)}?"
            if is_for_login(meant):
                raise sc.InputError(given, message)
            print(f"countlab: {message}", file=sys.stderr)


def _variable(name: str, environment: Mapping[str, str]) -> str | None:
    text = environment.get(name)
    if text and name == variable("port") and text.startswith("tcp://"):
        print(
            f"countlab: ignoring {name}={text}, which Kubernetes sets for a service named "
            f"countlab. To choose a port, give {flag('port')}.",
            file=sys.stderr,
        )
        return None
    return text


def _convert(source: str, texts: list[str], kind: type) -> Any:
    if kind is tuple:
        return tuple(item.strip() for text in texts for item in text.split(",") if item.strip())
    try:
        return _SWITCH[texts[-1].lower()] if kind is bool else kind(texts[-1])
    except (KeyError, ValueError):
        expected = {bool: "true or false", int: "a whole number", float: "a number"}[kind]
        raise sc.InputError(source, f"{source} must be {expected}, got {texts[-1]!r}.") from None
