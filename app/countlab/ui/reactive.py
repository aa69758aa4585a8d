"""The calculations behind a page, each redone only when its own arguments change."""

import asyncio
import inspect
import logging
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple, TypeAlias

import stats_core as sc
from countlab import jobs
from countlab.jobs.scheduler import MAX_JOBS_PER_OWNER
from countlab.ui.state import State

Function: TypeAlias = Callable[..., Any]

SETTLE_SECONDS = 0.05
"""Jobs wait this long after a change that overtook one, in case the slider is still moving.
After one that overtook more, a false start would cost more, and they wait twice as long."""
MAX_JOBS_AT_ONCE = MAX_JOBS_PER_OWNER - 2
"""The pool would refuse more, so they wait here. Two places are left for downloads."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inline:
    """A result that is quick enough, at about 20 ms, to work out while other visitors wait."""

    function: Function


@dataclass(frozen=True)
class Background:
    """A result from the job pool. If it is `shared`, equal requests are worked out once for all."""

    function: Function
    shared: bool = False
    unless: Callable[..., bool] | None = None
    """Given the same arguments, it says whether this call is quick enough to be made inline."""

    def is_slow(self, arguments: Mapping[str, Any]) -> bool:
        return self.unless is None or not self.unless(**arguments)


Recipe: TypeAlias = Inline | Background


class UnavailableError(Exception):
    """A value is still being worked out, was cancelled, or has failed."""

    def __init__(self, reasons: tuple[str, ...] = ()) -> None:
        self.reasons = reasons
        """As `Outcome.reasons`."""


@dataclass(eq=False)
class Outcome:
    """What became of one call. A new object stands for a new value."""

    inputs: list[Any]
    value: Any = None
    ready: bool = False
    error: sc.InputError | None = None
    task: asyncio.Task[None] | None = None
    fraction: float = 0.0
    started: float = 0.0
    """When its job first reported, so that time spent waiting for a worker does not count."""
    essential: bool = True
    """Whether its error concerns the whole page, and not only the blocks that need it."""
    lacks: tuple[str, ...] = ()
    """The `reasons` of its arguments, of which it may have done without some."""
    turned_away: bool = False

    @property
    def reasons(self) -> tuple[str, ...]:
        """The failures that a block which shows this must tell."""
        return (self.error.message,) if self.error and not self.essential else self.lacks

    @property
    def cancelled(self) -> bool:
        """By the visitor or by a busy server, so that running it again may help."""
        return self.turned_away or not (self.ready or self.error or self.task)

    def fail(self, error: Exception) -> None:
        self.ready, self.error = False, explained(error)
        self.turned_away = isinstance(error, jobs.BusyError)

    def cancel(self) -> None:
        if self.task:
            self.task.cancel()
            self.task = None


def explained(error: Exception) -> sc.InputError:
    """Return what a visitor is told of `error`. The details of a fault go to the log."""
    if isinstance(error, sc.InputError):
        return sc.InputError(error.field, error.message)  # without the arrays its traceback holds
    _log.error("A calculation failed", exc_info=error)
    return sc.InputError(
        "",
        "The calculation failed for these inputs. That is a fault in countlab: please report it, "
        "with this page's link.",
    )


def _same_number(first: Outcome, second: Outcome) -> bool:
    numbers = all(each.ready and isinstance(each.value, float) for each in (first, second))
    return numbers and first.value == second.value


class Argument(NamedTuple):
    name: str
    optional: bool
    recipe: Recipe | None
    """The result bound to it by `functools.partial`. Without one, it is looked up by its name."""


@cache
def wanted(function: Function) -> list[Argument]:
    """Return the arguments that the page must supply to `function`."""
    bound = function.keywords if isinstance(function, partial) else {}
    return [
        Argument(name, name not in bound and found.default is not found.empty, bound.get(name))
        for name, found in inspect.signature(function).parameters.items()
        if name != "progress" and (name not in bound or isinstance(bound[name], Recipe))
    ]


class Results:
    """One visitor's results. `on_change` is called when a job advances or ends.

    Jobs go to the server's pool, unless `run` is given to stand in for `jobs.run`.
    """

    def __init__(
        self,
        state: State,
        recipes: Mapping[str, Recipe],
        on_change: Callable[[], None],
        run: Function | None = None,
        is_essential: Callable[[Recipe], bool] = lambda recipe: True,
    ) -> None:
        self._is_essential = is_essential
        self._run_job = run
        self._places = asyncio.Semaphore(MAX_JOBS_AT_ONCE)
        self._settles_at = 0.0
        self._overtaken = 0
        self._state = state
        self._settings = frozenset(state.param)
        self._recipes = recipes
        self._on_change = on_change
        self._outcomes: dict[Recipe, Outcome] = {}
        self._checked: set[Recipe] | None = None
        """From `begin` to `drop_unused` the state stands still, so each result is checked once."""
        self.used: list[Outcome] = []
        """The unfinished or failed outcomes that have been asked for since `begin`."""

    def begin(self) -> None:
        self.used, self._checked, self._overtaken = [], set(), 0

    def drop_unused(self) -> None:
        """Stop the jobs that nothing on screen is waiting for."""
        self._checked = None
        self._forget(lambda outcome: outcome.task is not None and outcome not in self.used)

    def cancel(self) -> None:
        for outcome in self._outcomes.values():
            outcome.cancel()

    def retry(self) -> None:
        self._forget(lambda outcome: not outcome.ready and outcome.task is None)

    def call(self, function: Function) -> Outcome:
        """Return the finished outcome of `function` for the present state."""
        return self._outcome(Inline(function))

    def bound(self, function: Function) -> Function:
        """Return `function` with its arguments for the present state, to be called elsewhere."""
        return partial(function, **self._arguments(function)[1])

    def forget(self, function: Function) -> None:
        self._outcomes.pop(Inline(function), None)

    def clear(self) -> None:
        self._forget(lambda outcome: True)

    def _forget(self, unwanted: Callable[[Outcome], bool]) -> None:
        for recipe in [recipe for recipe, outcome in self._outcomes.items() if unwanted(outcome)]:
            self._outcomes.pop(recipe).cancel()

    def _outcome(self, recipe: Recipe) -> Outcome:
        if self._checked and recipe in self._checked and (known := self._outcomes[recipe]).ready:
            return known
        inputs, arguments, lacks = self._arguments(recipe.function)
        outcome = previous = self._outcomes.get(recipe)
        if outcome is None or outcome.inputs != inputs:
            outcome = self._outcomes[recipe] = Outcome(inputs, essential=self._is_essential(recipe))
            if isinstance(recipe, Background) and recipe.is_slow(arguments):
                if previous and previous.task:
                    self._overtaken += 1
                    self._settles_at = time.monotonic() + SETTLE_SECONDS * min(self._overtaken, 2)
                call = partial(recipe.function, **arguments)
                share = recipe.shared and self._state.shareable()
                outcome.task = asyncio.create_task(self._run(call, share, outcome))
            else:
                try:
                    outcome.value, outcome.ready = recipe.function(**arguments), True
                except Exception as error:
                    outcome.fail(error)
                if previous and _same_number(previous, outcome):  # what depends on it still holds
                    outcome = self._outcomes[recipe] = previous
                    outcome.inputs = inputs
            if previous:
                previous.cancel()
        outcome.lacks = lacks
        if not outcome.ready:
            if outcome not in self.used:
                self.used.append(outcome)
            raise UnavailableError(outcome.reasons)
        if self._checked is not None:
            self._checked.add(recipe)
        return outcome

    def _arguments(self, function: Function) -> tuple[list[Any], dict[str, Any], tuple[str, ...]]:
        """Return what identifies a call, its arguments, and why any are missing for good."""
        inputs, arguments, complete = [], {}, True
        lacks: tuple[str, ...] = ()
        for name, optional, bound in wanted(function):
            if recipe := bound or self._recipes.get(name):
                try:
                    outcome = self._outcome(recipe)
                except UnavailableError as missing:
                    complete &= optional  # carry on, so that the other jobs start too
                    lacks += missing.reasons
                else:
                    lacks += outcome.lacks
                    inputs.append(outcome)
                    arguments[name] = outcome.value
            elif name in self._settings:
                arguments[name] = getattr(self._state, name)
                inputs.append(arguments[name])
        if not complete:
            raise UnavailableError(lacks)
        return inputs, arguments, lacks

    async def _run(self, call: Function, share: bool, outcome: Outcome) -> None:
        def advance(fraction: float) -> None:
            outcome.fraction, outcome.started = fraction, outcome.started or time.monotonic()
            self._on_change()

        await asyncio.sleep(self._settles_at - time.monotonic())
        try:
            async with nullcontext() if self._run_job else self._places:
                run = self._run_job or jobs.run
                outcome.value = await run(call, on_progress=advance, share=share)
            outcome.ready = True
        except Exception as error:
            outcome.fail(error)
        outcome.task = None
        self._on_change()
