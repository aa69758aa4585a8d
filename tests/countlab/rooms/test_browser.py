"""A presenter and a student, on two servers and under a prefix."""

import re
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from countlab.pages import ensemble

PHONE = {"viewport": {"width": 390, "height": 800}}
NICKNAME = "<img src=x>$a$"


@pytest.fixture(autouse=True)
def patience():
    expect.set_options(timeout=120_000)


@contextmanager
def two_processes(serving, request):
    with serving("--procs", "2", "--prefix", "/class") as url:
        yield url


@contextmanager
def replicas_behind_nginx(serving, request):
    """As in deploy/compose.yaml, but each request goes to the next replica, which is harder."""
    store, nginx = map(request.getfixturevalue, ["valkey", "nginx"])
    flags = "--prefix=/countlab", "--behind-proxy", f"--store={store.url}"
    in_turn = {"hash $countlab_route consistent;": ""}
    with serving(*flags) as one, serving(*flags) as other, nginx([one, other], in_turn) as url:
        yield url.rstrip("/")


@pytest.mark.parametrize("site", [two_processes, replicas_behind_nginx])
def test_a_class_from_start_to_end(site, serving, visit, request):
    with site(serving, request) as url:
        teacher = visit(f"{url}/neyman-scott")
        teacher.press("Room")
        teacher.press("Start a room")
        expect(teacher.page.locator("#room-qr")).to_have_attribute("src", re.compile("^data:"))
        code = teacher.page.locator("#room-code").inner_text()
        student = visit(f"{url}/join/{code.lower()}", **PHONE)
        expect(teacher.page.locator("#room-here")).to_have_text("1 student is here.")
        teacher.page.keyboard.press("Escape")

        follow_and_explore(teacher, student)
        poll(teacher, student, f"{url}/join/{code}")
        run_the_ensemble(teacher, student, url)

        teacher.page.on("dialog", lambda dialog: dialog.accept())
        teacher.page.locator("#room").click()
        teacher.press("End the room")
        expect(student.page.locator("#room-bar")).to_contain_text(f"Room {code} has ended")
        student.press("OK")
        for tab in teacher, student:
            expect(tab.page.locator("#room-bar")).to_be_hidden()
        student.press("Controls")
        student.set("students", 7)
        expect(student.page.locator("main")).to_contain_text("Of 7 students")
        for tab in teacher, student:
            tab.page.goto("about:blank")


def field(tab, name):
    return tab.control(name).locator("[type=text]")


def follow_and_explore(teacher, student):
    teacher.set("sigma", 2)
    expect(student.page.locator("main")).to_contain_text("The true σ is 2.")
    expect(field(student, "repeats")).to_be_hidden()  # the presenter's view has the whole phone
    student.press("Controls")
    student.set("repeats", 5)
    expect(student.page.locator("main")).to_contain_text("tends to 1.789")  # 2 √(4/5)
    teacher.set("sigma", 3)
    teacher.settle()
    assert field(teacher, "repeats").input_value() == "2"
    assert field(student, "sigma").input_value() == "2"
    student.press("Rejoin")
    expect(student.page.locator("main")).to_contain_text("tends to 2.121")  # 3 √(1/2)

    for tab in teacher, student:
        tab.page.reload()
        tab.settle()
    teacher.set("sigma", 4)
    expect(field(student, "sigma")).to_have_value("4")
    assert student.text("scores") == teacher.text("scores")


def poll(teacher, student, door):
    expect(student.page.locator(".poll:visible")).to_contain_text("not opened")
    answer = student.page.get_by_role("button", name="More often")
    expect(answer).to_be_hidden()
    student.page.evaluate("scrollTo(0, 1500)")
    teacher.press("Ask the class")
    expect(answer).to_be_in_viewport()
    student.press("More often")
    expect(student.page.locator(".poll:visible")).to_contain_text("Counted")
    student.page.evaluate("localStorage.clear(), sessionStorage.clear()")
    student.page.goto(door)  # scanning the code again gives no second vote
    student.press("More often")
    expect(student.page.locator(".poll:visible")).to_contain_text("Counted")
    expect(teacher.page.locator(".poll:visible")).to_contain_text("1 of 1 answered")
    assert "wrong value" not in student.text()
    teacher.press("Reveal")
    for tab in teacher, student:
        expect(tab.page.locator(".poll:visible")).to_contain_text("More often1 (100%)")
        assert "shrinks around the wrong value" in tab.text()


def run_the_ensemble(teacher, student, url):
    teacher.page.goto(f"{url}/ensemble?cl=0.6")
    student.page.get_by_label("Your nickname").fill(NICKNAME)
    student.press("Run my experiment")
    expect(teacher.page.locator("main")).to_contain_text("Of 1 student,")
    truth = ensemble.truth(10, 1, 0.2, "cls", 0.6, int(field(teacher, "seed").input_value()))
    drawn = ensemble.run(truth, lambda fraction: None)
    expect(student.page.locator("#room-result")).to_contain_text(f"n = {drawn.n[0]:g}, and")
    teacher.page.get_by_text("Every experiment").click()
    for tab in teacher, student:
        expect(tab.block("experiments")).to_contain_text(f"#1 {NICKNAME}")
    teacher.press("Reset")
    teacher.settle()
    assert "Of 1 student," in teacher.text()
