"""Gives each column its role, from its heading, its neighbours and its numbers, or leaves it open.

A column of numbers is set aside only on evidence: its heading names a result or a setting, or the
other columns account for it. Whatever is left open has the table refused.
"""

import re
from itertools import pairwise

from stats_core.io.quantities import Marks
from stats_core.io.table.evidence import is_root, printed, summing
from stats_core.io.table.headings import QUANTITIES
from stats_core.io.table.locate import TableColumn, is_numeric
from stats_core.io.table.roles import LABELS, Said, Use, as_said

_SETTING = "a condition of the search"
_ERROR_ALONE = re.compile(r"\$?\s*(±|\\pm|\+/?-|[\^_{}]*\+.*[-−–]|[\^_{}]*[-−–].*\+)")
_WITH_ERROR = re.compile(r"\d.*(±|\\pm|\+|\(\d)")
_NOT_A_NAME = re.compile(r"n/?a|nan|none|null|#.*|tb[acd]|\W*", re.IGNORECASE)


def assign(columns: list[TableColumn], said: Said, marks: Marks) -> list[Use]:
    uses = as_said(columns, said)
    errors = [use for index, use in enumerate(uses) if _is_error(use, uses[:index])]
    values = [use for use in uses if use not in errors]
    for use in values:
        if not use.said:
            before = uses[: use.column.number - 1]
            _by_heading(use, is_first=not before, leads=all(each.role in LABELS for each in before))
    _choose_background(values, errors, marks)
    for role in QUANTITIES:
        _require_one(values, role)
    for use in errors:
        _attach(use, uses, values)
    for use in errors:
        if use.owner and not use.role:
            _name_error(use, use.owner, uses, marks)
    _doubt_settings(uses, errors)
    for use in uses:
        if use.column.meaning.is_scaled and not use.said and use.role not in (*LABELS, "ignore"):
            use.settle("", f"{use.column.name} is not in events, or is not one standard deviation")
    return uses


def _is_error(use: Use, before: list[Use]) -> bool:
    column, meaning = use.column, use.column.meaning
    if use.said or not column.texts or set(column.texts) == {"±"}:
        return use.role.startswith("sigma")
    if not any(map(is_numeric, column.texts)) and not meaning.is_clear:
        return False
    if all(map(_ERROR_ALONE.match, column.texts)) and meaning.subject != "result":
        return True
    if meaning.is_error:  # but "b ± error" heads values
        return not (meaning.subject in QUANTITIES and any(map(_WITH_ERROR.search, column.texts)))
    if not before or meaning.subject:
        return False
    if meaning.side and not meaning.others:  # unsigned, it could be a bound
        return all(text[0] in "+-−–" or not text.strip("0.,") for text in column.texts)
    previous = before[-1].column
    is_total = meaning.facets - {"filler"} == {"total"} and not meaning.others
    has_background = any(each.column.meaning.subject == "b" for each in before)
    follows_part = previous.meaning.is_error and bool(previous.meaning.part)
    return set(previous.texts) == {"±"} or (is_total and has_background and follows_part)


def _by_heading(use: Use, *, is_first: bool, leads: bool) -> None:
    """A column `leads` if only names precede it."""
    column, meaning = use.column, use.column.meaning
    subject, texts = meaning.subject, column.texts
    numbers = [text for text in texts if is_numeric(text)]
    has_errors = any(map(_WITH_ERROR.search, numbers))
    if subject in QUANTITIES:
        if subject == "s" and texts and not numbers and not any(map(_NOT_A_NAME.fullmatch, texts)):
            use.settle("point")
        elif subject == "s" and "percent" in meaning.facets:
            use.settle("ignore", "a percentage, and not events")
        elif not meaning.side or meaning.others:  # "b up" may be an error or a bound
            use.settle(subject)
    elif not set(texts) - {"±"}:
        use.settle("ignore", "empty")
    elif "remark" in meaning.facets and not numbers:
        use.settle("ignore", "text")
    elif subject == "cut" and leads and not has_errors:
        use.settle("region")
    elif not numbers or (is_first and _are_names(texts, meaning.subject, column.heading)):
        use.settle(subject if subject in LABELS else "region")
    elif subject == "result" and not (has_errors and len(column.heading) == 1):  # Z is a process
        use.settle("ignore", "a result")
    elif subject == "setting":
        use.settle("ignore", _SETTING)
    elif subject in LABELS and not has_errors:
        # "m = 500 GeV" heads a signal's yields, and "Other processes" a background's.
        is_coordinate = subject == "point" and not any(map(str.isdigit, meaning.others))
        if is_coordinate or not meaning.others:
            use.settle(subject)


def _are_names(texts: list[str], subject: str, heading: str) -> bool:
    """Whether a first column that holds numbers names its rows: as bins, ranges or a count."""
    counting = [[str(start + index) for index in range(len(texts))] for start in (0, 1)]
    plain = sum(bool(re.fullmatch(r"[\d.,]+%?|.*±.*", text)) for text in texts)
    is_counter = texts in counting and not re.search(r"\w", heading)
    return subject in ("region", "run") or 2 * plain < len(texts) or is_counter


def _choose_background(values: list[Use], errors: list[Use], marks: Marks) -> None:
    """Set aside pre-fit yields beside fitted ones, and processes that add up to a total."""
    guessed = [use for use in values if not use.said]
    if any("fitted" in use.column.meaning.facets for use in values if use.role == "b"):
        for use in guessed:
            facets = use.column.meaning.facets
            is_expected = "expected" in facets and use.column.heading.lower().strip(".") != "exp"
            is_prefit = "prefit" in facets or (is_expected and use.role == "b")
            if is_prefit and use.role in ("b", "") and "fitted" not in facets:
                use.settle("ignore", "before the fit")
    pool = [use for use in values if use.role == "b" or (use.role == "" and not use.said)]
    numbers = {use: printed(use.column, marks) for use in pool if len(pool) > 2}
    with_errors = {use.column.number - 1 for use in errors}
    for total in sorted(pool, key=lambda use: (not use.said, not _is_total(use))):
        is_uncertain = total.column.number in with_errors or any(
            map(_WITH_ERROR.search, total.column.texts)
        )
        # Without such a sign of being a total, a sum could be a coincidence among errors.
        if _is_total(total) or (total.role == "b" and is_uncertain):
            others = [use for use in numbers if use is not total and not use.said]
            parts = others and others[summing(numbers[total], [numbers[use] for use in others])]
            for use in parts:
                use.settle("ignore", f"parts of {total.column.name}")
            if parts or (_is_total(total) and not any(use.role == "b" for use in pool)):
                total.settle("b", total.why)
                return


def _is_total(use: Use) -> bool:
    meaning = use.column.meaning
    return "total" in meaning.facets and not meaning.others and meaning.subject in ("", "b")


def _require_one(values: list[Use], role: str) -> None:
    """Several columns may hold one quantity only if the user says so, or as named signal points."""
    rivals = [use for use in values if use.role == role]
    if len(rivals) < 2 or (role in ("s", "b") and all(use.said for use in rivals)):
        return
    points = {use.column.meaning.others for use in rivals}
    are_points = len(points) == len(rivals) and all(re.search(r"\d", "".join(p)) for p in points)
    if role == "s" and are_points and not any(use.said for use in rivals):
        return
    first, *rest = sorted(rivals, key=lambda use: (not use.said, not use.column.meaning.is_clear))
    for use in rest:
        if role == "s" and first.said:
            if not use.said:
                use.settle("ignore", "another signal")
        elif first.column.meaning.is_clear and not (use.said or use.column.meaning.is_clear):
            use.settle("")  # perhaps misspelt
        else:
            use.settle("", f"{first.column.name} and {use.column.name} both give {role}")


def _attach(use: Use, uses: list[Use], values: list[Use]) -> None:
    """An uncertainty belongs to the quantity that it follows, unless its heading says otherwise."""
    subject = use.column.meaning.subject
    if use.said:
        subject = "s" if use.role.startswith("sigma_s") else "b"
    before = [each for each in values if each.column.number < use.column.number]
    before = [each for each in before if each.why != "empty"]
    if before and "setting" in use.column.meaning.facets & before[-1].column.meaning.facets:
        subject = subject * use.said  # "signal xsec error" is no error on the signal's yield
    if subject in QUANTITIES:
        named = [each for each in before if subject in (each.role, each.column.meaning.subject)]
        named = [each for each in named if each.role == subject or not use.said]
        use.owner = next(iter(named[::-1] + [each for each in uses if each.role == subject]), None)
        if not use.owner:
            use.settle("", f"{use.column.name} is an uncertainty on {subject}, which has no column")
    elif quantities := [each for each in before if each.role not in LABELS]:
        use.owner = before[-1] if before[-1].role == "point" else quantities[-1]
    elif (first := next((e for e in values if e.role not in LABELS), use)).role == "b":
        use.owner = first  # errors that open a table, just before the background
    else:
        use.settle("", f"{use.column.name} looks like an uncertainty, but follows no quantity")


def _name_error(use: Use, owner: Use, uses: list[Use], marks: Marks) -> None:
    meaning, name = use.column.meaning, use.column.name
    backgrounds = [each for each in uses if each.role == "b"]
    # While b has no uncertainty, one that names nothing else may be meant for it.
    is_wanted = not meaning.subject and any(
        not any(each.owner is b for each in uses)
        and not any(map(_WITH_ERROR.search, b.column.texts))
        for b in backgrounds
    )
    if owner.role in ("n", "m") and (meaning.subject or is_root(use.column, owner.column, marks)):
        use.settle("ignore", "the error of a count, which is Poisson")
    elif owner.role == "b" or (owner.role == "s" and not is_wanted):
        role = f"sigma_{owner.role}"
        if meaning.side and not all(map(_ERROR_ALONE.match, use.column.texts)):
            role += f"_{meaning.side}"
        elif "relative" in meaning.facets:
            role = {"b": "sigma_rel", "s": "sigma_s_rel"}[owner.role]
        use.settle(role)
    elif (
        owner.role == "ignore" and not is_wanted and (owner.said or not _may_be_a_part(use, owner))
    ):
        use.settle("ignore", owner.why)
    else:
        follows = "the signal" if owner.role == "s" else owner.column.name
        use.settle("", f"{name} follows {follows}, but may be the background's uncertainty")


def _may_be_a_part(error: Use, owner: Use) -> bool:
    """In "b, error, limit, JES error", the last is hardly the limit's."""
    meaning = error.column.meaning
    is_result = owner.column.meaning.subject in ("result", "setting")
    return is_result and not set(meaning.others) <= set(owner.column.meaning.others)


def _doubt_settings(uses: list[Use], errors: list[Use]) -> None:
    """Next to the parts of an uncertainty, "lumi" or "efficiency" may be one more of them."""
    for previous, use in pairwise(uses):
        words = use.column.heading.lower()
        is_bare = re.fullmatch(r"(?!year|date|live)[a-z. ]+(\(?\[?%.?)?", words)
        is_beside = previous.role.startswith("sigma") or previous.role == "b"
        is_open = use.why == _SETTING and "s" not in use.column.meaning.facets
        if is_open and is_bare and is_beside and use not in errors:
            use.settle("", f"{use.column.name} may be a part of an uncertainty")
