"""The `countlab` command: parse, call, print.

A one-off limit takes less time than Python takes to start, so each command's module, and every
large library, is imported only when it is used.
"""

import argparse
import errno
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import NoReturn

COMMANDS = {
    "serve": ("serve", "serve the dashboard; `countlab` alone does this too"),
    "significance": ("questions", "how significant is the excess? p0 and Z"),
    "test": ("questions", "is one signal strength excluded? p_mu, CLb and CLs"),
    "limit": ("questions", "the upper limit, observed and expected"),
    "interval": ("questions", "the Feldman-Cousins interval"),
    "fit": ("fits", "the best fit: mu, pulls, impacts and goodness of fit"),
    "marginal": ("marginal", "which parameters make the marginal and profile limits differ"),
    "signals": ("signals", "limits and exclusion for many signal points"),
    "model-independent": ("summaries", "a paper's table: sigma_vis, S95, CLb and p0 by region"),
    "excess": ("summaries", "on/off runs: the excess and Li and Ma's signed significance"),
    "coverage": ("studies", "how often each method's limit holds the truth"),
    "sensitivity": ("studies", "the expected significance and limit against exposure"),
    "show": ("files", "what a datacard, workspace or table was understood to hold"),
    "convert": ("files", "write an analysis as a datacard or a workspace"),
    "hash-password": ("hash_password", "a password's hash, for the dashboard's users file"),
}
_EXAMPLES = """examples:
  countlab limit --s 10 --n 25 --m 20 --tau 1
  countlab significance --n 25 --b "9.1 +- 2.2"
  countlab limit card.txt --plot scan.pdf
  countlab limit yields.csv --rows --latex

`countlab COMMAND --help` lists a command's options."""
_UNWRITABLE = (errno.EPIPE, errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EBADF)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"countlab: {message}. See `{self.prog} --help`.\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status: 2 for bad input, and 1 for other failures."""
    if sys.stdout is None:
        return _fail("Standard output is closed.", 1)
    if isinstance(sys.stdout, io.TextIOWrapper):
        if isinstance(sys.stdout.buffer, io.FileIO) and sys.stdout is sys.__stdout__:
            # With PYTHONUNBUFFERED, as in containers, a write that half fits raises no error.
            raw = io.FileIO(sys.stdout.fileno(), "w", closefd=False)
            sys.stdout = io.TextIOWrapper(io.BufferedWriter(raw), line_buffering=True)
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        try:
            return _run(list(sys.argv[1:] if argv is None else argv))
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        if error.filename and not isinstance(error, BrokenPipeError):
            return _fail(f"{error.filename}: {error.strerror}.", 2)
        if error.errno not in _UNWRITABLE:
            return _fail(str(error), 1)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit
        if isinstance(error, BrokenPipeError):  # as in `countlab ... | head`
            return 141
        return _fail(f"The output cannot be written: {error.strerror}.", 1)


def _run(words: list[str]) -> int:
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help", "--version")):
        words.insert(0, "serve")
    name = _command(words[0])
    module = _imported(f"{__name__}.{COMMANDS[name][0]}")
    parser = _Parser(f"countlab {name}", description=COMMANDS[name][1], allow_abbrev=False)
    parser.set_defaults(command=name)
    module.add_arguments(parser)

    from concurrent.futures import BrokenExecutor

    from stats_core.errors import InputError
    from stats_core.studies.batch import reason

    try:
        return int(module.run(parser.parse_intermixed_args(words[1:])))
    except (InputError, BrokenExecutor, MemoryError) as error:
        return _fail(reason(error), 2 if isinstance(error, InputError) else 1)


def _imported(name: str) -> ModuleType:
    """What imports make lives to the end, so searching it for garbage only takes time."""
    if "numpy" in sys.modules:  # the process is another program's, and so is its collector
        return importlib.import_module(name)
    gc.disable()
    try:
        return importlib.import_module(name)
    finally:
        gc.freeze()
        gc.enable()


def _fail(message: str, status: int) -> int:
    print(f"countlab: {message}", file=sys.stderr)
    return status


def _command(word: str) -> str:
    """The command that `word` names. Anything else prints the help, the version or an error."""
    if word in COMMANDS:
        return word
    from importlib.metadata import version

    parser = _Parser(
        "countlab",
        description="p-values and limits for counting experiments, marginal beside profile",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"countlab {version('countlab')}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")
    for name, (_, summary) in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return str(parser.parse_args([word]).command)
