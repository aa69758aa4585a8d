"""Every control of every page in Chromium: how long a move takes to be answered.

Sliders go to both ends and the middle, fields take their extremes, and each choice and button is
tried. A move is answered when the server's reply has been painted: its results, or faded ones with
a job under way. It has feedback once it is answered or the header's progress line runs, and the
budget is for that.

Usage: python benchmarks/controls.py [PATH ...]
"""

import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from statistics import median
from typing import Any, NamedTuple

import psutil
from harness import Row, report
from playwright.sync_api import Page, sync_playwright
from slider import WATCH, cpu, serving

from countlab.pages import all_pages

BUDGET = 0.1
PATIENCE = 2.5
"""Once a page's jobs have been waited for this many seconds in all, no further wait begins."""

CARD = (files("countlab.pages.analysis") / "examples" / "datacard.txt").read_text()
TEXTS = {"background": ["0", "1e9 +- 20%"], "sigma_rel": ["0%", "200%"], "sigma_s_rel": ["100%"]}

# Each move is [what it is called, the element's selector, the value to give it].
CONTROLS_IN_SIGHT = """([extremes, card]) => {
  document.querySelectorAll("details.extra").forEach((fold) => (fold.open = true))
  const found = {}
  for (const control of document.querySelectorAll("main [data-control], main [data-press]")) {
    const {control: name, kind, press} = control.dataset
    if (!control.checkVisibility() || kind == "files" || kind == "roles") continue
    if (press) {
      const label = control.innerText.trim()
      const selector = `[data-press="${press}"]` + (control.value && `[value="${control.value}"]`)
      found[label] = {moves: [[`“${label}”`, selector, null]]}
      continue
    }
    control.dataset.timed ??= crypto.randomUUID()
    const part = (selector) => `[data-timed="${control.dataset.timed}"] ${selector}`
    const give = (selector, value, shown = value) => [`${name} = ${shown}`, part(selector), value]
    const one = (selector) => control.querySelector(selector)
    const all = (selector) => [...control.querySelectorAll(selector)]
    let moves
    if (kind == "upload") {
      moves = [give("input", card, "a datacard")]
    } else if (kind == "switch" || kind == "ticks") {
      moves = ["switched", "switched back"].map((shown) => give("[type=checkbox]", null, shown))
    } else if (kind == "menu" || kind == "pick") {
      const order = all("option").sort((a, b) => a.selected - b.selected)
      moves = order.map(({value}) => give("select", value))
    } else if (kind == "buttons" || kind == "tabs") {
      const chosen = (choice) => choice.checked ?? choice.ariaSelected == "true"
      const order = all("input, button").sort((a, b) => chosen(a) - chosen(b))
      moves = order.map(({value}) => give(`[value="${value}"]`, null, value))
    } else if (one("textarea")) {
      const before = one("textarea").value
      moves = [give("textarea", card, "a datacard"), give("textarea", before, "its old text")]
    } else {
      const {min, max} = one("[type=range]") ?? {}
      const stops = max ? {middle: (+min + +max) / 2, "left end": min, "right end": max} : {}
      moves = [
        ...Object.entries(stops).map(([stop, at]) => give("[type=range]", at, `its ${stop}`)),
        ...[...extremes[name], one("[type=text]").value]
          .filter((value) => value !== null)
          .map((value) => give("[type=text]", value)),
      ]
    }
    found[name] = {moves}
  }
  return found
}"""

MOVE = """async ([selector, value]) => {
  const element = document.querySelector(selector)
  if (!element) return null // the example whose name it was has gone
  const painted = () => new Promise((done) => setTimeout(done))
  const frame = () => new Promise(requestAnimationFrame).then(painted)
  window.until = (busy) => new Promise((done) => {
    const check = () => document.documentElement.matches(busy) || (observer.disconnect(), done())
    const observer = new MutationObserver(check)
    observer.observe(document.documentElement, {attributeFilter: ["class"]})
    check()
  })
  window.moved = performance.now()
  if (value === null) {
    element.click()
  } else {
    if (element.type == "file") {
      const transfer = new DataTransfer()
      transfer.items.add(new File([value], "card.txt"))
      element.files = transfer.files
    } else {
      element.value = value
    }
    for (const kind of ["input", "change"]) element.dispatchEvent(new Event(kind, {bubbles: true}))
  }
  let asking = true
  const line = (async () => {
    const style = getComputedStyle(document.querySelector("header"), "::after")
    while (asking) {
      await new Promise(requestAnimationFrame)
      if (style.opacity > 0.5) return painted().then(() => performance.now())
    }
    return Infinity
  })()
  await until(".asking")
  asking = false
  const working = document.documentElement.matches(".working")
  await frame()
  const shown = performance.now()
  await frame() // in case a canvas is painted late
  const answered = Math.max(shown, times.drawn ?? 0)
  return [(answered - moved) / 1e3, (Math.min(answered, await line) - moved) / 1e3, working]
}"""
JOBS_DONE = 'until(".asking, .working").then(() => (performance.now() - moved) / 1e3)'


class Move(NamedTuple):
    answer: float
    feedback: float
    server_cpu: float
    name: str


@dataclass
class Tour:
    """The moves made on one page. Each control is put back before the next is tried."""

    page: Page
    server: psutil.Process
    extremes: dict[str, Any]
    moves: list[Move] = field(default_factory=list)
    waits: list[float] = field(default_factory=list)
    met: set[str] = field(default_factory=set)

    def try_new_controls(self) -> None:
        """Move the controls that have come into sight, and those that they reveal."""
        found: dict[str, Any] = self.page.evaluate(CONTROLS_IN_SIGHT, [self.extremes, CARD])
        new = [name for name in found if name not in self.met]
        self.met.update(new)
        # Buttons and files come last, since they cannot be put back.
        for name in sorted(new, key=lambda name: len(found[name]["moves"]) == 1):
            for index, move in enumerate(found[name]["moves"]):
                self.make(*move, wait=index == 0 and sum(self.waits) < PATIENCE)
                self.try_new_controls()

    def make(self, name: str, selector: str, value: object, *, wait: bool) -> None:
        start = cpu(self.server)
        if not (timed := self.page.evaluate(MOVE, [selector, value])):
            return
        answer, feedback, working = timed
        self.moves.append(Move(answer, feedback, cpu(self.server) - start, name))
        if wait and working:
            self.waits.append(self.page.evaluate(JOBS_DONE))

    def rows(self, title: str) -> Iterator[Row]:
        usual = median(move.answer for move in self.moves)
        yield Row(f"{title}: median answer, of {len(self.moves)} moves", usual, budget=BUDGET)
        late = max(self.moves, key=lambda move: move.feedback)
        yield Row(f"{title}: slowest feedback, {late.name}", late.feedback, budget=BUDGET)
        slow = max(self.moves, key=lambda move: move.answer)
        share = f"{1e3 * slow.server_cpu:.0f} ms of server CPU"
        yield Row(f"{title}: slowest answer, {slow.name} ({share})", slow.answer)
        if self.waits:
            yield Row(f"{title}: all jobs in, median of {len(self.waits)}", median(self.waits))


def rows(paths: Sequence[str] = ()) -> Iterator[Row]:
    with (
        sync_playwright() as playwright,
        serving("-m", "countlab", "serve", "--port", "0", "--no-browser") as (url, server),
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for each in all_pages():
            if paths and each.path not in paths:
                continue
            with browser.new_page(viewport={"width": 1440, "height": 900}) as page:
                page.add_init_script(WATCH)
                page.goto(url.rstrip("/") + each.path)
                page.wait_for_selector("html:not(.loading, .asking, .working)", timeout=120_000)
                extremes = {
                    name: getattr(parameter, "bounds", None) or TEXTS.get(name, ["1"])
                    for name, parameter in each.parameters.items()
                }
                tour = Tour(page, server, extremes)
                tour.try_new_controls()
            yield from tour.rows(each.title)


if __name__ == "__main__":
    report(rows(sys.argv[1:]))
