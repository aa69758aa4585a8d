import pytest

from stats_core.errors import InputError
from stats_core.io.quantities import infer_marks, parse_fraction, parse_number, parse_quantity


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
    ],
)
def test_quantities(text, value, error):
    quantity = parse_quantity("b", text)
    assert (quantity.value, quantity.error) == pytest.approx((value, error))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "finite number"),
        ("nan", "finite number"),
        ("1e999", "finite number"),
        ("10²", "finite number"),
        ("about 9", "about 9"),
        ("9.1 2.2", "finite number"),
        ("9.1 ±", "finite number"),
        ("9 ± −2", "0 or more"),
        ("1,234", "decimals or thousands"),
        ("9.1 +2.2 -1.8", "asymmetric"),
        ("9.1 +2.2/-1.8", "asymmetric"),
    ],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(InputError, match=cause) as raised:
        parse_quantity("b", text)
    assert raised.value.field == "b"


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
