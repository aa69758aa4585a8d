"""`countlab serve`: settings come from flags, then the environment, then the defaults."""

import argparse
import os
import sys
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import stats_core as sc
from countlab.server.settings import Settings, flag, is_for_login, variable

_SWITCH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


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
