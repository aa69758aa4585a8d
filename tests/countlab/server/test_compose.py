"""What deploy/compose.yaml promises, as far as that can be read off without Docker."""

import argparse
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from countlab.cli.serve import add_arguments, read_settings

DEPLOY = Path(__file__).parents[3] / "deploy"
SERVICES = yaml.safe_load((DEPLOY / "compose.yaml").read_text(encoding="utf-8"))["services"]


def test_secrets_are_taken_literally():
    """Compose expands `$` in a file that is not raw, and in `environment`."""
    service = SERVICES["countlab"]
    formats = {file["path"]: file.get("format") for file in service["env_file"]}
    assert formats == {".env": "raw", "countlab.env": "raw"}
    assert not any("$" in value for value in service["environment"].values())


def test_the_replicas_share_a_store_and_only_nginx_is_published():
    parser = argparse.ArgumentParser()
    add_arguments(parser)
    settings = read_settings(parser.parse_args([]), SERVICES["countlab"]["environment"])
    assert urlsplit(settings.store).hostname in SERVICES
    assert f"location {settings.root}/ " in (DEPLOY / "nginx.conf").read_text(encoding="utf-8")
    assert [name for name, service in SERVICES.items() if "ports" in service] == ["nginx"]
