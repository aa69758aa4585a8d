"""Rooms without a browser. Each member has a relay of its own, as on another server process."""

import asyncio
import gzip
import json
from inspect import signature

import pytest

from countlab.pages import find_page
from countlab.pages.compare import work
from countlab.rooms import relay, room, stage
from countlab.rooms.member import Member
from countlab.rooms.stage import RoomVisit
from countlab.store import open_store
from countlab.ui.live.visit import Visit

STATUS = {"answered", "query", "withheld", "presets", "refused", "errors", "notes", "progress"}
STATUS |= {"left", "waiting", "cancelled", "folds", "figure"}


async def until(condition):
    while not condition():
        await asyncio.sleep(0.005)


class Screen:
    """What a browser would show after some replies."""

    def __init__(self):
        self.parts, self.plots, self.kinds = {}, {}, set()

    def draw(self, reply):
        self.kinds |= reply.keys()
        for kind in reply.keys() - STATUS - {"plots"}:
            self.parts |= {(kind, name): part for name, part in reply.get(kind, {}).items()}
        for name, update in reply.get("plots", {}).items():
            if "document" in update:
                self.plots[name] = {"document": json.dumps(update["document"])}
            for key in update.keys() - {"document", "themed", "events", "buffers"}:
                self.parts[name, key] = update[key]
            for event in update["events"]:
                text = json.dumps(event["new"])
                for key, content in update["buffers"].items():
                    text = text.replace(key, content)
                self.plots[name][event["model"]["id"], event["attr"]] = text


class Tab:
    def __init__(self, store, address="here", ticket=None):
        self.store, self.heard, self.frames, self.screen = store, {}, [], Screen()
        self.member = Member(relay.Relay(store), address, lambda code: ticket, self._hear)

    def _hear(self, message):
        if isinstance(message, bytes):
            self.frames.append(json.loads(gzip.decompress(message)))
            self.screen.draw(self.frames[-1])
        elif "page" in (told := json.loads(message)):
            self.heard = told
        else:
            self.heard |= told

    async def say(self, **message):
        """Return the refusal, if there is one."""
        await self.member.receive(json.dumps(message))
        return self.heard.pop("refused", None)

    async def hears(self, **facts):
        await until(lambda: facts.items() <= self.heard.items())

    async def present(self, name, query=""):
        assert await self.say(start=True) is None
        self.code, self.secret = self.heard["started"].values()
        await self.say(code=self.code, secret=self.secret, link="http://host/join")
        self.visit = RoomVisit(self.store, find_page(name), self.screen.draw)
        self.visit.receive({"query": query})
        self.visit.receive({"stage": [self.code, self.secret, "tab"]})
        await self.hears(page=find_page(name).path)
        return self

    async def ticket_holder(self, name):
        return Tab(self.store, ticket=(await room.Room.find(self.store, self.code)).ticket(name))

    async def student(self, name):
        tab = await self.ticket_holder(name)
        assert await tab.say(code=self.code.lower(), student=True) is None
        await tab.say(follow=self.heard["page"])
        await until(lambda: tab.frames)
        return tab


@pytest.fixture
def play(monkeypatch):
    for name in "POLL_SECONDS", "STATUS_SECONDS", "RETRY_SECONDS":
        monkeypatch.setattr(relay, name, 0.01)
    monkeypatch.setattr(stage, "RETRY_SECONDS", 0.01)

    async def never(*_, **__):
        await asyncio.Future()

    monkeypatch.setattr("countlab.jobs.run", never)

    def play(scenario, address=""):
        async def main():
            store = open_store(address)
            try:
                await asyncio.wait_for(scenario(store), 60)
            finally:
                while others := asyncio.all_tasks() - {asyncio.current_task()}:
                    for task in others:
                        task.cancel()
                    await asyncio.wait(others, timeout=0.1)
                await store.close()

        asyncio.run(main())

    return play


@pytest.fixture(params=["embedded", "valkey"])
def address(request):
    return request.getfixturevalue("valkey").url if request.param == "valkey" else ""


def test_followers_see_the_presenters_screen_and_it_is_worked_out_once(play, address, monkeypatch):
    spectra, spectrum = [], work.sc.spectrum
    monkeypatch.setattr(work.sc, "spectrum", lambda *a, **k: spectra.append(a) or spectrum(*a, **k))

    async def scenario(store):
        presenter = await Tab(store).present("compare", "present=1")
        slow = await presenter.student("slow")
        for move in {"tau": "3"}, {"log": "1"}, {"q": "1.5"}:
            presenter.visit.receive({"set": move})
        late = await presenter.student("late")
        while late.screen.parts["values", "q"] != "1.5":
            await late.say(drawn=True)
            await asyncio.sleep(0.01)
        assert len(slow.frames) == 1  # it has not drawn the first, so it is sent no other
        while slow.screen.parts["values", "q"] != "1.5":
            await slow.say(drawn=True)
            await asyncio.sleep(0.01)
        assert presenter.screen.parts.pop(("values", "present")) == "1"
        for student in slow, late:
            assert student.screen.parts == presenter.screen.parts
            assert presenter.screen.kinds - student.screen.kinds == {"answered", "waiting"}
            assert student.screen.plots == presenter.screen.plots
            assert "present" not in student.frames[-1]["query"]
        assert len(spectra) == 4 + 2  # four panels, of which τ changes two
        await presenter.hears(here=2)
        slow.member.close()
        await presenter.hears(here=1)

    play(scenario, address)


def test_followers_get_every_kind_of_change_that_the_analysis_page_makes(play, monkeypatch):
    async def at_once(call, **_):
        return call(progress=None) if "progress" in signature(call).parameters else call()

    monkeypatch.setattr("countlab.jobs.run", at_once)

    async def scenario(store):
        presenter = await Tab(store).present("analysis", "method=asymptotic")
        student = await presenter.student("a")
        while student.frames[-1]["progress"] is not None:
            await student.say(drawn=True)
            await asyncio.sleep(0.01)
        assert presenter.screen.kinds - student.screen.kinds == {"answered", "waiting"}

    play(scenario)


def test_only_the_presenter_can_steer(play):
    async def scenario(store):
        presenter = await Tab(store).present("basu")
        student = await presenter.student("a")
        for message in {"reveal": "/basu"}, {"end": True}, {"round": True}, {"ask": "/basu"}:
            assert "Only its presenter" in await student.say(**message)
        assert "No room" in await Tab(store).say(code=presenter.code, secret="guess", link="x")
        usurper = RoomVisit(store, find_page("volume"), lambda reply: None)
        usurper.receive({"query": "", "stage": [presenter.code, "guess", "other"]})
        await usurper._showing
        assert await (await room.Room.find(store, presenter.code)).page() == "/basu"

        usurper.receive({"stage": [presenter.code, presenter.secret, "other"]})
        await student.hears(page="/volume")
        presenter.visit.receive({"set": {"balls": "10"}})  # from the tab that has lost the stage
        await presenter.visit._showing
        assert await (await room.Room.find(store, presenter.code)).page() == "/volume"

    play(scenario)


def test_a_browser_cannot_choose_its_name_and_learns_nothing_of_a_code_without_a_ticket(play):
    async def scenario(store):
        presenter = await Tab(store).present("basu")
        own = (await room.Room.find(store, presenter.code)).ticket(None)
        other_room, _ = await room.Room.start(store, "here")
        for ticket in None, "a", "a.é", "x" + own[1:], other_room.ticket(None):
            answers = [
                await Tab(store, ticket=ticket).say(code=code, student=True)
                for code in (presenter.code, "BBBBBB")
            ]
            assert answers[0]
            assert answers[0] == answers[1]
        assert await Tab(store, ticket=own).say(code=presenter.code, student="chosen")
        assert await Tab(store, ticket=own).say(code=presenter.code, student=True) is None

    play(scenario)


def test_a_blind_count_and_pasted_text_stay_with_the_presenter(play):
    async def scenario(store):
        for name, change in (
            ("limits", {"n": "98765", "blind": "1"}),
            ("analysis", {"text": "98765"}),
        ):
            presenter = await Tab(store).present(name)
            presenter.visit.receive({"set": change})
            presenter.visit.receive({"stage": [presenter.code, presenter.secret, "again"]})
            await presenter.hears(stage="again")
            frame = (await presenter.student("a")).frames[0]
            assert "98765" not in json.dumps([frame["values"], frame["query"], frame["withheld"]])

    play(scenario)


def test_a_poll_takes_votes_while_open_and_keeps_its_answer_back_until_then(play, address):
    async def scenario(store):
        presenter = await Tab(store).present("neyman-scott", "guess=less")
        page = "/neyman-scott"
        a, b, c = [await presenter.student(name) for name in "abc"]
        assert "closed" in await a.say(vote="less", page=page)
        await presenter.say(ask=page)
        for student, answer in (a, "more"), (b, "more"), (a, "less"), (c, "more"), (c, "more"):
            assert await student.say(vote=answer, page=page) is None
        assert "not an answer" in await a.say(vote="<b>", page=page)
        await presenter.hears(answered=3)
        await a.hears(vote="less")
        assert not {"tally", "right", "because"} & {*a.heard, *presenter.heard}
        assert "wrong value" not in json.dumps(a.frames)

        await presenter.say(reveal=page)
        await b.hears(tally={"more": 2, "less": 1}, right="less", vote="more")
        assert "closed" in await b.say(vote="less", page=page)
        await presenter.say(ask=page)
        await b.hears(vote=None)
        assert "tally" not in b.heard

    play(scenario, address)


def test_each_student_runs_one_experiment_a_round(play, address):
    async def scenario(store):
        presenter = await Tab(store).present("ensemble")
        a, b = [await presenter.student(name) for name in "ab"]
        await b.say(run=" Bo\n\u202e\ud800 " + "o" * 99)
        await a.say(run="")
        await a.say(run="<i>Al</i>")
        await a.hears(run="2")
        await until(lambda: "Al" in presenter.heard["ensemble"]["names"])
        first = presenter.heard["ensemble"]
        assert (first["students"], first["names"]) == ("2", f"Bo  {'o' * 16}\n<i>Al</i>\n")
        await presenter.say(round=True)
        await a.hears(run=None)
        await until(lambda: presenter.heard["ensemble"]["seed"] != first["seed"])
        assert presenter.heard["ensemble"]["students"] == "0"

    play(scenario, address)


def test_rooms_are_bounded_in_number_and_size(play, monkeypatch):
    monkeypatch.setattr(room, "MAX_ROOMS", 2)
    monkeypatch.setattr(room, "MAX_STUDENTS", 1)
    monkeypatch.setattr(room, "MAX_STARTS_AN_HOUR", 2)

    async def scenario(store):
        presenter = await Tab(store).present("basu")
        assert await Tab(store).say(start=True) is None
        assert "within an hour" in await Tab(store).say(start=True)
        assert "its limit" in await Tab(store, "elsewhere").say(start=True)
        student = await presenter.student("a")
        await presenter.student("a")  # a reload takes no second place
        second = await presenter.ticket_holder("b")
        assert "full" in await second.say(code=presenter.code, student=True)

        monkeypatch.setattr(stage, "MAX_SCENE_BYTES", 100)
        presenter.visit.receive({})
        await student.hears(tooLarge=True)
        await presenter.say(end=True)
        await student.hears(ended=True)
        assert await Tab(store, "elsewhere").say(start=True) is None

    play(scenario)


@pytest.mark.parametrize("seconds", [room.IDLE_SECONDS, room.LIFE_SECONDS])
def test_a_room_expires_when_idle_and_at_last_even_when_not(play, monkeypatch, seconds):
    now = [room.time.time()]
    monkeypatch.setattr(room.time, "time", lambda: now[0])

    async def scenario(store):
        started, _ = await room.Room.start(store, "here")
        for _ in range(2 * (seconds - room.IDLE_SECONDS) // room.IDLE_SECONDS + 1):
            await room.Room.find(store, started.code)
            await started.renew()
            now[0] += room.IDLE_SECONDS / 2
        now[0] += room.IDLE_SECONDS / 2 - 1
        await room.Room.find(store, started.code)
        if seconds == room.LIFE_SECONDS:
            await started.renew()
        now[0] += 2
        with pytest.raises(room.NoRoomError):
            await room.Room.find(store, started.code)

    play(scenario)


@pytest.mark.parametrize(
    "text", ["", "[" * 4000, "null", '{"code": 1}', b"\xff", '{"code": "\\ud800", "student": true}']
)
def test_a_malformed_message_gets_a_reply(play, text):
    async def scenario(store):
        tab = Tab(store)
        await tab.member.receive(text)
        assert tab.heard["refused"]

    play(scenario)


def test_while_the_store_is_down_pages_work_and_nobody_gets_in(play, valkey):
    async def scenario(store):
        presenter = await Tab(store).present("basu")
        student = await presenter.student("a")
        valkey.stop()
        await student.hears(down=True)
        presenter.visit.receive({"set": {"balls": "10"}})
        alone = Screen()
        Visit(find_page("basu"), alone.draw).receive({"query": "balls=10"})
        assert presenter.screen.parts == alone.parts
        assert "does not answer" in await Tab(store).say(code=presenter.code, secret="", link="")
        valkey.start()  # without its data
        await student.hears(ended=True)

    play(scenario, valkey.url)
