import argparse
import re
from dataclasses import fields
from pathlib import Path

import pytest

from countlab.cli.serve import add_arguments, read_settings
from countlab.server.origins import Origins
from countlab.server.settings import Settings, flag
from stats_core.errors import InputError


def read(*flags, **environment):
    parser = argparse.ArgumentParser()
    add_arguments(parser)
    return read_settings(parser.parse_args(flags), environment)


def test_by_default_the_server_is_private_and_has_no_login():
    settings = read()
    assert (settings.address, settings.port, settings.root) == ("127.0.0.1", 5006, "")
    assert not any([settings.password, settings.users_file, settings.oauth_provider])


def test_a_flag_wins_over_its_variable_and_an_empty_variable_is_unset():
    settings = read("--port=1", COUNTLAB_PORT="2", COUNTLAB_NO_BROWSER="True", COUNTLAB_PROCS="")
    assert (settings.port, settings.no_browser, settings.procs) == (1, True, 1)


def test_lists_take_commas_or_repeats():
    assert read("--allow-origin=a,b", "--allow-origin=c").allow_origin == ("a", "b", "c")
    assert read(COUNTLAB_ALLOW_ORIGIN="a, b:8080,").allow_origin == ("a", "b:8080")


@pytest.mark.parametrize("prefix", ["a/b", "/a/b", "/a/b/"])
def test_a_prefix_may_have_slashes_at_its_ends_or_not(prefix):
    assert read(f"--prefix={prefix}").root == "/a/b"


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({"PORT": "http"}, "COUNTLAB_PORT must be a whole number, got 'http'"),
        ({"PORT": "70000"}, "at most 65535"),
        ({"PROCS": "0"}, "procs must be 1 or more"),
        ({"JOB_SECONDS": "nan"}, "finite"),
        ({"BEHIND_PROXY": "maybe"}, "true or false"),
        ({"PREFIX": "/a b"}, "plain path"),
        ({"PREFIX": "/a/../b"}, "plain path"),
        ({"PASSWORD": "x", "USERS_FILE": "y"}, "not --password and --users-file"),
        ({"PASSWORD": "x "}, "space"),
        ({"OAUTH_PROVIDER": "github", "OAUTH_KEY": "k", "OAUTH_SECRET": "s"}, "--oauth-users"),
        ({"PASSWORD": ""}, "COUNTLAB_PASSWORD is empty"),
        ({"USERS_FILE": ""}, "COUNTLAB_USERS_FILE is empty"),
        ({"OAUTH_PROVIDER": " "}, "COUNTLAB_OAUTH_PROVIDER is empty"),
        ({"OAUTH_SECRET": "s"}, "also needs --oauth-provider"),
        ({"PASWORD": "x"}, "Did you mean COUNTLAB_PASSWORD?"),
        ({"PASS": "x"}, "Did you mean COUNTLAB_PASSWORD?"),
        ({"PASSWORD_FILE": "x"}, "COUNTLAB_PASSWORD_FILE is not a setting"),
        ({"USER_FILE": "x"}, "Did you mean COUNTLAB_USERS_FILE?"),
        ({"COOKIE_SECRET": "short"}, "32 characters"),
    ],
)
def test_a_bad_setting_is_named(environment, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(**{f"COUNTLAB_{name}": value for name, value in environment.items()})


def test_a_misspelt_variable_is_pointed_out_and_those_of_other_programs_are_not(capsys):
    others = ["VENV", "ROOT_PYTHON", "SERVICE_HOST", "OAUTH_PORT", "PORT_5006_TCP"]
    assert read(COUNTLAB_PROC="2", **{f"COUNTLAB_{name}": "x" for name in others}).procs == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "Did you mean COUNTLAB_PROCS?" in line


def test_an_empty_password_flag_stops_the_server():
    with pytest.raises(InputError, match="--password is empty"):
        read("--password=")


def test_settings_print_without_their_secrets():
    assert "hunter2" not in repr(read("--password=hunter2", f"--cookie-secret={'hunter2' * 5}"))


def test_the_guide_lists_every_setting():
    guide = (Path(__file__).parents[3] / "docs" / "deployment.md").read_text(encoding="utf-8")
    assert [field.name for field in fields(Settings) if f"`{flag(field.name)}" not in guide] == []


@pytest.mark.parametrize(
    ("origin", "host", "welcome"),
    [
        ("http://lab:8080", "lab:8080", True),
        ("https://Lab.example", "lab.example", True),
        ("https://lab.example", "lab.example:443", True),
        ("http://[::1]:5006", "[::1]:5006", True),
        ("https://public.example", "10.0.0.2:5006", True),
        ("https://public.example:8443", "10.0.0.2:5006", False),
        ("http://lab:8081", "lab:8080", False),
        ("http://lab.other.example", "lab", False),
        ("null", "lab", False),
        ("", "", False),
        ("http://lab:port", "lab:port", False),
    ],
)
def test_only_the_servers_own_pages_may_open_a_websocket(origin, host, welcome):
    origins = Origins(Settings(address="0.0.0.0", allow_origin=("https://public.example/",)))
    assert (origins.refuse_origin(origin, host) is None) == welcome


@pytest.mark.parametrize(
    ("address", "host", "welcome"),
    [
        ("127.0.0.1", "localhost:9000", True),
        ("127.0.0.1", "[::1]:5006", True),
        ("127.0.0.1", "public.example:8443", True),
        ("127.0.0.1", "rebound.example:5006", False),
        ("localhost", "localhost.rebound.example", False),
        ("0.0.0.0", "any.name.example:8080", True),
    ],
)
def test_a_private_server_answers_only_to_names_that_it_knows(address, host, welcome):
    origins = Origins(Settings(address=address, allow_origin=("public.example",)))
    assert (origins.refuse_host(host) is None) == welcome


def test_an_origin_cannot_be_a_wildcard():
    with pytest.raises(InputError, match="one host"):
        Origins(Settings(allow_origin=("*",)))


def test_the_address_that_kubernetes_gives_a_service_is_not_taken_for_a_port(capsys):
    assert read(COUNTLAB_PORT="tcp://10.0.0.1:80").port == 5006
    (line,) = capsys.readouterr().err.splitlines()
    assert "COUNTLAB_PORT" in line
    assert read("--port=81", COUNTLAB_PORT="tcp://10.0.0.1:80").port == 81
