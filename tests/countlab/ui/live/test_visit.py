"""The server's side of a live page, with a job pool that the test advances by hand."""

import asyncio
import base64
from dataclasses import replace
from urllib.parse import parse_qsl

import param
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from countlab import jobs, ui
from countlab.ui import reactive
from countlab.ui.live.visit import Visit
from stats_core.errors import InputError


class Inputs(ui.State):
    n = param.Integer(3, bounds=(0, 100))
    cl = param.Number(0.95, bounds=(0, 1), inclusive_bounds=(False, False))
    tab = param.Selector(objects={"Quick": "quick", "Slow": "slow"})
    blind = param.Boolean(False)
    words = param.String("")
    file = param.Bytes(b"")
    filename = param.String("")

    def withheld(self):
        return ["words"] if self.blind else []

    def shareable(self):
        return not self.file

    @classmethod
    def completed(cls, link):
        return {"blind": "1", **link} if link.get("n") == "99" else link


def square(n):
    if n == 13:
        raise InputError("n", "n is unlucky.")
    return n * n // (n != 14)


def cube(n):
    return n**3


BLOCKS = {
    "square": ui.Text(lambda square: f"square {square}"),
    "cube": ui.Text(lambda cube: f"cube {cube}"),
    "either": ui.Text(lambda square, cube=None: f"best {cube or square}"),
    "file": ui.Text(lambda file, words: file.decode() + words),
    "folded": ui.Text(lambda n: f"folded {n}"),
    "presets": ui.Presets({"Many": {"n": 50}}),
    "add": ui.Button("Add", lambda n: {"n": n + 1}),
}
BLOCKS["fold"] = ui.Fold("More", BLOCKS["folded"])
PAGE = ui.Page(
    path="/sample",
    title="Sample",
    question="",
    group="Tools",
    order=1,
    state=Inputs,
    results={"square": ui.Inline(square), "cube": ui.Background(cube, shared=True)},
    controls=[
        BLOCKS["presets"],
        BLOCKS["add"],
        ui.Upload("file", label="File", name_to="filename", max_bytes=10),
    ],
    content=[
        BLOCKS["square"],
        BLOCKS["file"],
        BLOCKS["fold"],
        ui.Tabs("tab", {"quick": [], "slow": [BLOCKS["cube"], BLOCKS["either"]]}),
    ],
)
ID = {name: PAGE.ids[block] for name, block in BLOCKS.items()}


class Browser:
    def __init__(self, query=""):
        self.html, self.stale, self.values, self.last = {}, {}, {}, {}
        self.visit = Visit(PAGE, self._receive)
        self.ask(query=query)

    def _receive(self, reply):
        self.last = reply
        for kind in ("html", "stale", "values"):
            getattr(self, kind).update(reply.get(kind, {}))

    def ask(self, **request):
        self.visit.receive(request)
        return self.last

    def shows(self, name):
        return self.html.get(ID[name]), self.stale.get(ID[name])


@pytest.fixture
def gates(monkeypatch):
    """Each job waits until its gate is opened."""
    waiting = []

    async def run(call, on_progress, share):
        waiting.append(gate := asyncio.get_running_loop().create_future())
        on_progress(0.25)
        await gate
        return call()

    monkeypatch.setattr(jobs, "run", run)
    monkeypatch.setattr(reactive, "SETTLE_SECONDS", 0)
    return waiting


async def turns():
    for _ in range(5):
        await asyncio.sleep(0)


def test_a_link_keeps_its_good_values_and_reports_the_rest():
    browser = Browser("n=7&cl=95&tab=third&nn=1&blind=true")
    assert browser.last["query"] == "n=7&blind=1"
    first, second, third = browser.last["notes"]
    assert "cl must be above 0 and below 1, got 95" in first
    assert "tab must be one of quick, slow; got 'third'" in second
    assert "'nn'" in third


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.floats(1e-300, 1, exclude_max=True), st.text(max_size=20))
def test_the_link_restores_the_state(cl, words):
    first = Browser()
    query = first.ask(set={"cl": repr(cl), "words": words})["query"]
    restored = Browser(query).values
    assert (float(restored["cl"]), restored["words"]) == (cl, words)


@pytest.mark.parametrize("typed", ["-1", "101", "2.5", "nan", "1e999", "", "five", "9" * 5000, [4]])
def test_a_bad_entry_is_refused_and_the_result_fades(typed):
    browser = Browser()
    assert list(browser.ask(set={"n": typed, "cl": "0.9"})["refused"]) == ["n"]
    assert (browser.shows("square"), browser.last["query"]) == (("square 9", True), "cl=0.9")
    assert browser.ask(set={"n": "4"})["refused"] == {}
    assert browser.shows("square") == ("square 16", False)


def test_nothing_leaves_the_page_until_a_refused_entry_is_undone():
    browser = Browser()
    browser.ask(set={"n": "25q"})
    reply = browser.ask(share="http://host/sample")
    assert "share" not in reply
    assert "Mend the entry" in reply["toast"]
    reply = browser.ask(undo=True)
    assert (reply["refused"], reply["values"]) == ({}, {"n": "3"})
    assert browser.shows("square") == ("square 9", False)


def test_a_refused_file_leaves_the_old_one_its_name_until_the_next_entry():
    browser = Browser()
    browser.ask(set={"file": "YQ==", "filename": "old"})
    browser.ask(set={"file": base64.b64encode(bytes(11)).decode(), "filename": "new"})
    assert (browser.values["filename"], browser.shows("file")) == ("old", ("a", True))
    assert "and this has 12,345" in browser.ask(unsent={"file": 12345})["refused"]["file"]
    assert browser.ask(set={"n": "4"})["refused"] == {}


@pytest.mark.parametrize("word", ["1", "yes", "On", "TRUE"])
def test_a_switch_is_read_as_people_write_it(word):
    assert Browser(f"blind={word}").values["blind"] == "1"


@pytest.mark.parametrize(("n", "field", "words"), [(13, "n", "unlucky"), (14, "", "a fault")])
def test_a_failed_calculation_leaves_the_last_result_marked_stale(n, field, words):
    browser = Browser()
    [(named, message)] = browser.ask(set={"n": n})["errors"]
    assert named == field
    assert words in message
    assert browser.shows("square") == ("square 9", True)
    assert browser.ask(set={"n": 2})["errors"] == []
    assert browser.shows("square") == ("square 4", False)


def test_only_what_is_in_sight_and_changed_is_sent():
    browser = Browser()
    assert browser.shows("folded") == browser.shows("cube") == (None, None)
    assert "html" not in browser.ask(set={"cl": "0.9"})
    assert browser.ask(folds={ID["fold"]: True})["html"] == {ID["folded"]: "folded 3"}


def test_presets_buttons_and_reset():
    browser = Browser("cl=0.9&present=1")
    assert browser.ask(press=[ID["presets"], "Many"])["presets"] == [[ID["presets"], "Many"]]
    assert browser.ask(press=[ID["add"], ""])["query"] == "present=1&n=51"
    assert browser.ask(press=["reset", ""])["query"] == "present=1"


def test_an_upload_is_bounded_private_and_text():
    browser = Browser("file=YQ==")
    assert browser.html[ID["file"]] == ""
    reply = browser.ask(set={"file": base64.b64encode(b"<b>").decode(), "filename": "secret"})
    assert (browser.html[ID["file"]], reply["query"]) == ("&lt;b&gt;", "")
    assert "file" in browser.ask(set={"file": base64.b64encode(bytes(11)).decode()})["refused"]
    assert not Browser().html.get(ID["file"])


def test_the_shared_link_leaves_presenter_mode_out():
    share = Browser("present=1&n=5").ask(share="http://host/sample")["share"]
    assert dict(parse_qsl(share["link"].partition("?")[2])) == {"n": "5"}
    assert share["qr"].startswith("data:image/svg+xml")


def test_the_latest_value_wins_and_an_early_answer_stands_in(gates):
    async def scenario():
        browser = Browser("tab=slow")
        await turns()
        assert (browser.last["progress"], browser.shows("either")) == (0.25, ("best 9", False))
        for n in (4, 5, 6):
            browser.ask(set={"n": n})
        await turns()
        old, new = gates
        assert old.cancelled()
        assert browser.shows("cube") == (None, True)
        new.set_result(None)
        await turns()
        assert browser.shows("cube") == ("cube 216", False)
        assert (browser.last["progress"], browser.shows("either")) == (None, ("best 216", False))

    asyncio.run(scenario())


def test_while_a_slider_overtakes_one_job_no_other_starts(gates, monkeypatch):
    monkeypatch.setattr(reactive, "SETTLE_SECONDS", 3600)

    async def scenario():
        jobs_of = {"cube": ui.Background(cube), "square": ui.Background(square)}
        visit = Visit(replace(PAGE, results=jobs_of), lambda reply: None)
        visit.receive({"query": "tab=slow"})
        await turns()
        gates[0].set_result(None)
        await turns()
        visit.receive({"set": {"n": "4"}})
        await turns()
        assert [gate.cancelled() for gate in gates] == [False, True]

    asyncio.run(scenario())


def test_a_job_can_be_cancelled_and_run_again_and_ends_when_hidden(gates):
    async def scenario():
        browser = Browser("tab=slow")
        await turns()
        assert browser.ask(job="cancel")["cancelled"]
        assert not browser.ask(job="retry")["cancelled"]
        await turns()
        assert [gate.cancelled() for gate in gates] == [True, False]
        assert browser.ask(set={"tab": "quick"})["progress"] is None
        assert gates[1].cancelled()

    asyncio.run(scenario())


@pytest.mark.parametrize(("kind", "offered"), [(jobs.BusyError, True), (jobs.JobError, False)])
def test_a_job_that_a_busy_server_turned_away_can_be_run_again(gates, kind, offered):
    async def scenario():
        browser = Browser("tab=slow")
        await turns()
        gates[0].set_exception(kind("job", "Not now."))
        await turns()
        assert (browser.last["errors"], browser.last["cancelled"]) == (
            [("job", "Not now.")],
            offered,
        )
        browser.ask(job="retry")
        await turns()
        gates[1].set_result(None)
        await turns()
        assert (browser.shows("cube"), browser.last["errors"]) == (("cube 27", False), [])

    asyncio.run(scenario())


def test_a_link_is_completed_and_withheld_values_leave_it():
    reply = Browser("n=99&words=secret").last
    assert reply["query"] == "n=99&blind=1"
    assert reply["notes"] == ["In the link: words is not used with these settings."]


def test_a_job_is_not_shared_while_the_state_is_private(monkeypatch):
    shared = []

    async def run(call, on_progress, share):
        shared.append(share)

    async def scenario():
        browser = Browser("tab=slow")
        await turns()
        browser.ask(set={"n": "4", "file": "YQ=="})
        browser.ask(set={"file": ""})  # too late for the job, which has its arguments
        await turns()

    monkeypatch.setattr(jobs, "run", run)
    asyncio.run(scenario())
    assert shared == [True, False]


def test_a_misspelt_argument_is_caught_when_the_page_is_defined():
    with pytest.raises(TypeError, match="'sqare'"):
        ui.Page(
            **{key: getattr(PAGE, key) for key in ("path", "title", "question", "group", "order")},
            state=Inputs,
            controls=[],
            content=[ui.Text(lambda sqare: "")],
        )


@pytest.mark.parametrize("step", ["_act", "_status"])
def test_a_fault_outside_any_calculation_is_still_answered(monkeypatch, caplog, step):
    browser = Browser()
    monkeypatch.setattr(Visit, step, lambda *_: 1 / 0)
    reply = browser.ask(set={"n": "4"})
    assert reply["answered"]
    assert "fault in countlab" in reply["failure"]
    assert "ZeroDivisionError" in caplog.text
