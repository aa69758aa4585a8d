import base64
import gc
import json
import weakref

import param
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from countlab import ui
from countlab.ui.live import inbox
from countlab.ui.live.visit import Visit

MEGABYTE = 10**6


class Inputs(ui.State):
    file = param.Bytes(b"")
    filename = param.String()
    pasted = param.String()
    sheet = param.String()
    tab = param.Selector(objects=["size", "parsed"])


ALIVE = weakref.WeakSet()


class Parsed:
    def __init__(self, file):
        ALIVE.add(self)


SIZE = ui.Text(lambda file, filename: f"{filename} {len(file)}")
PAGE = ui.Page(
    path="/files",
    title="Files",
    question="",
    group="Tools",
    order=1,
    state=Inputs,
    private=["pasted", "sheet"],
    results={"parsed": ui.Inline(Parsed)},
    controls=[
        ui.Upload("file", label="File", name_to="filename", max_bytes=50 * MEGABYTE),
        ui.Control("pasted", rows=5),
        "sheet",
    ],
    content=[ui.Tabs("tab", {"size": [SIZE], "parsed": [ui.Text(lambda parsed: "parsed")]})],
)


class Tab:
    def __init__(self):
        self.replies = []
        self.visit = Visit(PAGE, self.replies.append)
        self.inbox = inbox.Inbox(self.visit, self.replies.append)

    def send(self, message):
        self.inbox.receive(json.dumps(message))
        return self.replies[-1]

    def upload(self, size, name="μ.txt", part=300_000):
        content = base64.b64encode(bytes(size)).decode()
        text = json.dumps({"set": {"file": content, "filename": name}})
        for start in range(0, len(text), part):
            left = max(len(text) - start - part, 0)
            reply = self.send({"part": text[start : start + part], "left": left})
            if "next" not in reply:
                break
        return reply


@pytest.fixture(autouse=True)
def _three_megabytes(monkeypatch):
    monkeypatch.setattr(inbox, "allowance", inbox.Allowance())
    inbox.allowance.megabytes = 3


def test_a_file_arrives_in_parts():
    assert Tab().upload(MEGABYTE)["html"] == {PAGE.ids[SIZE]: "μ.txt 1000000"}


@pytest.mark.parametrize(
    "free", [lambda tab: tab.inbox.close(), lambda tab: tab.send({"press": ["reset", ""]})]
)
def test_tabs_share_an_allowance_and_a_refused_upload_changes_nothing(free):
    first, second = Tab(), Tab()
    first.upload(2 * MEGABYTE)
    second.upload(100, "small.txt")
    before = len(second.replies)
    reply = second.upload(MEGABYTE)
    assert len(second.replies) == before + 1  # refused at its first part
    assert "--upload-megabytes" in reply["notes"][0]
    assert reply["values"]["filename"] == "small.txt"
    assert len(second.visit.state.file) == 100
    assert second.send({"set": {"pasted": "x" * 2 * MEGABYTE}})["notes"]
    assert not second.send({"set": {"pasted": "a small table"}})["notes"]
    free(first)
    assert not second.upload(MEGABYTE)["notes"]


def test_parts_that_understate_what_is_left_are_counted_all_the_same():
    tab = Tab()
    replies = [tab.send({"part": "x" * 50_000, "left": 1}) for _ in range(61)]
    assert any(reply.get("notes") for reply in replies)


def test_results_out_of_sight_do_not_keep_a_replaced_file():
    tab = Tab()
    tab.upload(MEGABYTE // 2)
    tab.send({"set": {"tab": "parsed"}})
    tab.send({"set": {"tab": "size"}})
    assert len(ALIVE) == 1
    tab.send({"press": ["reset", ""]})
    gc.collect()
    assert len(ALIVE) == 0


@pytest.mark.parametrize(
    ("name", "fits"), [("pasted", True), ("sheet", False), ("filename", False)]
)
def test_only_a_text_area_takes_long_text(name, fits):
    assert (Tab().send({"set": {name: "x" * 50_000}})["refused"] == {}) == fits


@pytest.mark.parametrize(
    "text",
    [None, {}, "", "{", "[]", "[" * 10**5, '{"set": 3}', '{"press": [[], 1]}', '{"part": "{"}'],
    ids=lambda text: str(text)[:20],
)
def test_a_malformed_message_gets_a_reply_and_one_line_in_the_log(text, caplog):
    tab = Tab()
    tab.inbox.receive(text)
    assert tab.replies == [
        {"answered": True, "failure": "The server could not read this page's request."}
    ]
    assert len(caplog.text.splitlines()) == 1
    assert "failure" not in tab.send({"query": ""})


KEYS = st.sampled_from([*inbox._SHAPES.keys() - {"download"}, *PAGE.parameters, "reset", "no_room"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | KEYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_message_gets_one_reply_and_finds_no_fault(message):
    tab = Tab()
    assert "fault in countlab" not in tab.send(message).get("failure", "")
    assert len(tab.replies) == 1
