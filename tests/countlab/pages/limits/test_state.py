"""What the Limits page does with entries, through the conversation that a browser has with it."""

import asyncio
from urllib.parse import parse_qsl

import pytest

from countlab.pages import coverage, limits
from countlab.ui import Presets
from countlab.ui.live.visit import Visit


async def never(*_, **__):
    await asyncio.Event().wait()


def converse(query, *requests, page=limits.PAGE):
    """The last reply, and the values in the fields. No job ever finishes."""

    async def scenario():
        replies = []
        visit = Visit(page, replies.append, run=never)
        for request in ({"query": query}, *requests):
            visit.receive(request)
        visit.close()
        return replies[-1], {k: v for reply in replies for k, v in reply["values"].items()}

    return asyncio.run(scenario())


def given_as(*models):
    return [{"set": {"model": model}} for model in models]


@pytest.mark.parametrize(
    ("models", "fields"),
    [
        (["on_off"], {"m": "100", "tau": "2"}),
        (["log_normal"], {"b": "50", "sigma_rel": "10%"}),
        (["gaussian"], {"b": "50", "sigma_b": "5"}),
        (["known"], {"b": "50"}),
        (["known", "on_off", "log_normal", "plus_minus"], {"background": "50 ± 5"}),
        (["gaussian", "plus_minus"], {"constraint": "gaussian"}),
    ],
)
def test_the_background_is_carried_to_another_way_of_giving_it(models, fields):
    _, values = converse("", {"set": {"background": "50 +- 5"}}, *given_as(*models))
    assert {name: values[name] for name in fields} == fields


def test_alpha_may_be_typed_as_a_ratio():
    assert converse("model=off_alpha", {"set": {"alpha": "1/5"}})[1]["alpha"] == "0.2"


def test_an_empty_control_sample_stays_uncertain():
    _, values = converse("model=on_off&m=0&tau=4", *given_as("gaussian"))
    assert (values["b"], values["sigma_b"]) == ("0", "0.25")


def test_an_asymmetric_error_carries_its_larger_side():
    _, values = converse("", {"set": {"background": "50 +3 -5"}}, *given_as("gaussian"))
    assert (values["b"], values["sigma_b"]) == ("50", "5")


def test_a_design_keeps_its_error_too():
    _, values = converse("b=50&tau=2", *given_as("log_normal"), page=coverage.PAGE)
    assert values["sigma_rel"] == "0.1"


@pytest.mark.parametrize("query", ["model=on_off", "model=log_normal&b=20"])
def test_a_link_carries_nothing_over(query):
    reply, _ = converse(query)
    assert dict(parse_qsl(reply["query"])) == dict(parse_qsl(query))


@pytest.mark.parametrize("word", ["1", "yes", "maybe", ""])
def test_a_blind_link_stays_blind_and_unblinding_asks_for_the_count(word):
    assert converse(f"blind={word}")[1]["blind"] == "1"
    reply, values = converse(f"blind={word}", {"set": {"blind": "0"}})
    assert values["n"] == ""
    assert reply["errors"] == [("n", "Enter the number of events that you observed.")]


def test_no_preset_unblinds():
    [(presets, element)] = (e for e in limits.PAGE.ids.items() if isinstance(e[0], Presets))
    for press in [["reset", ""], *([element, title] for title in presets.scenarios)]:
        assert converse("blind=1", {"press": press})[1]["blind"] == "1"


def test_a_preset_keeps_the_level_and_the_unit_and_reset_does_not():
    [element] = (key for block, key in limits.PAGE.ids.items() if isinstance(block, Presets))
    link = "cl=0.9&quantity=flux&exposure=5"
    reply, _ = converse(link, {"press": [element, "Nothing seen"]})
    assert dict(parse_qsl(reply["query"])).items() > dict(parse_qsl(link)).items()
    assert converse(link, {"press": ["reset", ""]})[0]["query"] == ""


def test_a_refused_count_does_not_show_while_blind():
    typed, _ = converse("", {"set": {"n": "3777q"}}, {"set": {"blind": "1"}})
    linked, _ = converse("blind=1&n=3777q")
    assert "3777" not in repr([typed, linked])


@pytest.mark.parametrize(
    ("name", "text", "opening"),
    [("sigma_s_rel", "30", "σ_s is a fraction"), ("cl", "7", "Confidence level must be")],
)
def test_a_message_calls_a_setting_what_its_label_does(name, text, opening):
    reply, _ = converse("", {"set": {name: text}})
    assert (reply["refused"] | dict(reply["errors"]))[name].startswith(opening)
