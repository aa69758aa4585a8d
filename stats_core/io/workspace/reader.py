"""Reads pyhf workspaces, by the rules of its JSON schema."""

import re
from dataclasses import replace

from stats_core.errors import InputError, shown
from stats_core.io.analysis import MAX_PROCESSES, Analysis, as_counted, check_size, listed, located
from stats_core.io.notes import SignalNote
from stats_core.io.workspace.json_node import Node
from stats_core.io.workspace.modifiers import CONSTRAINT_SETTINGS, Modifiers, Shared, binned
from stats_core.io.workspace.patches import Point, is_patch
from stats_core.models.description import is_whole
from stats_core.models.general import (
    MAX_CHANNELS,
    Channel,
    Description,
    Parameter,
    Poisson,
)


def read_workspace(
    document: Node, measurement: str | None, shared: Shared | None = None
) -> Analysis:
    if is_patch(document):
        raise InputError(
            "patch",
            "This is a patch, which only adds a signal to a workspace. Give the background-only "
            "workspace too (--patch takes this file).",
        )
    root = document.fields("channels", "observations", "measurements", "version")
    if root["version"].value != "1.0.0":
        raise root["version"].error("Only version 1.0.0 of the workspace format is supported.")
    notes: list[str] = []
    config = _measurement(root["measurements"], measurement, notes).fields("poi", "parameters")
    settings = config["parameters"].named(
        optional=("inits", "bounds", "fixed", *CONSTRAINT_SETTINGS)
    )
    modifiers = Modifiers(config["poi"].text(), shared or {})
    channels = _channels(root, modifiers, notes)
    _check_interest(modifiers, settings, notes)
    used = {name for channel in channels for name in channel.parameter_names}
    parameters = tuple(
        _as_first_written(parameter, settings)
        for name, modifier in modifiers.by_name.items()
        for parameter in modifier.parameters(settings.get(name, {}))
        if parameter.name in used
    )
    if idle := [
        name for name in settings if name not in modifiers.by_name and name != modifiers.poi
    ]:
        notes.append(f"The measurement sets parameters that no sample uses: {listed(idle)}.")
    if modifiers.vanishing:
        notes.append(
            "These normsys reach 0 or less at one standard deviation. As in ROOT, their samples "
            f"are empty from there on: {listed(list(modifiers.vanishing))}."
        )
    return Analysis("workspace", (Description(tuple(channels), parameters),), tuple(notes))


def _as_first_written(parameter: Parameter, settings: dict[str, dict[str, Node]]) -> Parameter:
    """Our first release wrote a counted sample as a bare shapesys. Its names give it away."""
    constraint = parameter.constraint
    if (
        isinstance(constraint, Poisson)
        and is_whole(constraint.observed)
        and re.fullmatch(r"(ch\d+_)*(background|b_\w+)\[0]", parameter.name)
        and set(settings.get("mu", {})) == {"name", "bounds"}
        and "factors" not in settings.get(parameter.name.removesuffix("[0]"), {})
    ):
        return replace(parameter, constraint=replace(constraint, continuous=None))
    return parameter


def read_point(document: Node, measurement: str | None, shared: Shared, point: Point) -> Analysis:
    """The workspace with one signal point's patch."""
    try:
        with located(f"With the patch {shown(point.name)}"):
            analysis = read_workspace(Node(point.applied(document.value), ""), measurement, shared)
    except InputError as error:
        read_workspace(document, measurement)  # a fault of its own has a line
        advice = "Is this patch meant for another workspace?"
        raise type(error)(error.field, f"{error.message} {advice}") from None
    return replace(analysis, coordinates=point.coordinates)


def _channels(root: dict[str, Node], modifiers: Modifiers, notes: list[str]) -> list[Channel]:
    observations = root["observations"].named("data")
    check_size("bins", root["channels"].size(), MAX_CHANNELS)
    specifications = root["channels"].named("samples")
    channels, bins, samples = [], 0, 0
    for name, fields in specifications.items():
        if name not in observations:
            raise fields["name"].error(f"Channel {shown(name)} has no entry in 'observations'.")
        data = observations[name]["data"]
        check_size("bins", bins := bins + data.size(), MAX_CHANNELS)
        check_size("samples", samples := samples + fields["samples"].size(), MAX_PROCESSES)
        counts = data.numbers(data.size(), 0, "An observation")
        processes = tuple(
            modifiers.process(name, sample, len(counts))
            for sample in fields["samples"].named("data", "modifiers").values()
        )
        with data.located():
            channels.append(Channel(name, binned(list(map(as_counted, counts))), processes))
    if idle := [name for name in observations if name not in specifications]:
        notes.append(f"These observations belong to no channel: {listed(idle)}.")
    return channels


def _measurement(node: Node, wanted: str | None, notes: list[str]) -> Node:
    node.size()
    measurements = node.named("config")
    names = list(measurements)
    if wanted is None and len(names) > 1:
        notes.append(f"Of the measurements {listed(names)}, the first is used, as in pyhf.")
    if wanted is not None and wanted not in measurements:
        raise InputError(
            "measurement", f"There is no measurement {shown(wanted)}, only {listed(names)}."
        )
    return measurements[names[0] if wanted is None else wanted]["config"]


def _check_interest(
    modifiers: Modifiers, settings: dict[str, dict[str, Node]], notes: list[str]
) -> None:
    name = modifiers.poi
    if name not in modifiers.by_name or modifiers.by_name[name].kind != "normfactor":
        notes.append(
            SignalNote(
                f"The parameter of interest {shown(name)} is no sample's normfactor, so this is a "
                "background-only workspace."
            )
        )
        return
    own = settings.get(name, {})
    if "fixed" in own and own["fixed"].flag():
        raise own["fixed"].error(f"The parameter of interest {shown(name)} must not be fixed.")
    if "bounds" in own:
        notes.append(f"The bounds of {shown(name)} are not applied, so they cannot cap a limit.")
