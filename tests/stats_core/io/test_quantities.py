import pytest

from stats_core.errors import InputError
from stats_core.io.quantities import (
    infer_marks,
    parse_fraction,
    parse_number,
    parse_quantity,
    parse_share,
)


@pytest.mark.parametrize(
    ("text", "value", "error"),
    [
        ("9.1", 9.1, None),
        (" 9.1 ± 2.2 ", 9.1, 2.2),
        ("9.1+-2.2", 9.1, 2.2),
        ("9,1 +/- 2,2", 9.1, 2.2),
        (r"$9.1 \pm 2.2$", 9.1, 2.2),
        ("10 ± 20%", 10, 2),
        ("10 ± 20 %", 10, 2),
        ("10 ± 3 (stat) ± 40% (syst.)", 10, 5),
        ("９.１ events", 9.1, None),
        ("1,234.5 ± 1e2", 1234.5, 100),
        ("1.234,5", 1234.5, None),
        ("1\u202f234", 1234, None),
        ("0,123", 0.123, None),
        ("1.234", 1.234, None),
        ("1,234,567", 1234567, None),
        ("9.1 +2.2 -1.8", 9.1, (2.2, 1.8)),
        ("9,1 −1,8 +2,2", 9.1, (2.2, 1.8)),
        ("9.1 +2.2/-1.8", 9.1, (2.2, 1.8)),
        ("9.1 (+2.2, –1.8)", 9.1, (2.2, 1.8)),
        ("$9.1^{+2.2}_{-1.8}$", 9.1, (2.2, 1.8)),
        ("9.1_{-1.8}^{+2.2}", 9.1, (2.2, 1.8)),
        ("10 +20% -10%", 10, (2, 1)),
        (r"20 \pm 12\,(\text{stat}) {}^{+9}_{-5}\,(\text{syst})", 20, (15, 13)),
        ("1e-2 +2e-3 -1e-3", 0.01, (0.002, 0.001)),
        ("9.1(22)", 9.1, 2.2),
        ("9.10(2)", 9.1, 0.02),
        ("9.1 (2.2)", 9.1, 2.2),
        ("120 (15)", 120, 15),
        (r"(9.1 \pm 2.2) \times 10^{-2}", 0.091, 0.022),
        ("1.5 × 10³", 1500, None),
    ],
)
def test_quantities(text, value, error):
    quantity = parse_quantity("b", text)
    assert quantity.value == pytest.approx(value)
    assert quantity.error == pytest.approx(
        (error, error) if isinstance(error, int | float) else error
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "finite number"),
        ("nan", "finite number"),
        ("1e999", "finite number"),
        ("10²", "finite number"),
        ("about 9", "about 9"),
        ("9.1 2.2", "finite number"),
        ("9.1 ±", "no number after its ±"),
        ("9.1 +2 -", "no number after its -"),
        ("9 ± −2", "0 or more"),
        ("1,234", "decimals or thousands"),
        ("9.1 +2.2", "only one side"),
        ("9.1 +2.2 +1.8", "only one side"),
        ("100-200", "only one side"),
        ("9.1 (2)", "could be 2 or 0.2"),
    ],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(InputError, match=cause) as raised:
        parse_quantity("b", text)
    assert raised.value.field == "b"


def test_a_share_may_be_a_percentage():
    assert [parse_share("cl", text) for text in ("0.683", "68.3%", "68,3 %")] == [0.683] * 3


def test_a_share_may_be_a_ratio():
    assert parse_share("alpha", "1/5") == parse_share("alpha", "2 / 10") == 0.2
    with pytest.raises(InputError, match="finite number"):
        parse_share("alpha", "1/0")


@pytest.mark.parametrize("text", ["1×10^27", "10^27", "1,0 x 10²⁷", r"$1 \times 10^{27}$", "1e27"])
def test_a_power_of_ten(text):
    assert parse_number("exposure", text) == 1e27


def test_fractions():
    assert parse_fraction("sigma_rel", "20%") == parse_fraction("sigma_rel", "0,2") == 0.2
    with pytest.raises(InputError, match="Write 20%"):
        parse_fraction("sigma_rel", "20")


@pytest.mark.parametrize(
    ("neighbour", "text", "value"),
    [("9,1", "1,234", 1.234), ("9,1", "1.234", 1234), ("9.1 ± 2", "1,234", 1234)],
)
def test_neighbours_settle_an_ambiguous_mark(neighbour, text, value):
    assert parse_number("b", text, infer_marks([neighbour, text], {})) == value
