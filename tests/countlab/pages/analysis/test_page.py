import asyncio
import math

import param
import pytest

import stats_core as sc
from countlab import jobs
from countlab.pages import all_pages
from countlab.pages.analysis import PAGE, state, understood, work
from countlab.pages.analysis.marginal import volume
from countlab.pages.analysis.result import channel_views, channel_work, scripts, views
from countlab.ui import evaluate
from countlab.ui.page import evaluator
from countlab.ui.reactive import Results, UnavailableError
from countlab.ui.state import assign, parse

CONTROLLED = """\
bin sr cr
observation 4 20
bin sr sr cr
process s b b
process 0 1 1
rate 2 1 5
k rateParam * b 4
"""
TRACE = "sr sr cr cr\nprocess s b s b\nprocess 0 1 0 1\nrate 2 1 0.01 5"


@pytest.mark.parametrize("example", state.EXAMPLES)
def test_each_example_is_read_and_its_script_draws_it(example):
    call = evaluator(PAGE, example=example)
    exec(call(scripts.yields), script := {})
    assert script["analysis"] == call(work.reading).analysis


def test_pasted_text_is_never_a_path(tmp_path):
    (path := tmp_path / "secret.csv").write_text("n,b\n1,2\n")
    with pytest.raises(sc.InputError, match="not a datacard"):
        evaluate(PAGE, work.reading, text=str(path))


@pytest.mark.parametrize(
    ("values", "shared"),
    [
        ({}, True),
        ({"example": "datacard"}, True),
        ({"text": state.EXAMPLES["table"] + "mine,1,1,1,1\n"}, False),
        ({"content": state.EXAMPLES["table"].encode()}, False),
        ({"example": "workspace", "measurement": "mine"}, False),
    ],
)
def test_only_the_jobs_of_an_example_are_shared(monkeypatch, values, shared):
    shares = []

    async def run(call, share, **_):
        shares.append(share)

    async def visit():
        assign(visitor := PAGE.state(), values)
        with pytest.raises(UnavailableError):
            Results(visitor, PAGE.results, lambda: None).call(understood.notes)
        visitor.example = "events"  # what counts is the state that the job's arguments came from
        await asyncio.sleep(0.01)

    monkeypatch.setattr(jobs, "run", run)
    asyncio.run(visit())
    assert shares == [shared]


def test_no_file_reaches_the_url():
    assert not {"text", "content", "filename", "sheet", "measurement"} & set(PAGE.public)


def test_the_quick_answer_is_marked_until_the_final_one_comes():
    call = evaluator(PAGE, text="n,s,b\n0,1,0.5\n")
    reading, quick, final = call(work.reading), call(work.quick), call(work.headline)
    assert "Provisional" in views.provisional(quick)
    assert "asymptotic, provisional" in views.profile_tile(reading, quick)
    assert views.provisional(quick, headline=final) == ""
    assert "μ &lt; 3.00" in views.profile_tile(reading, quick, final)
    assert "expected not calculated yet" in views.profile_tile(reading, quick, final)


def test_the_notes_of_a_result_are_shown():
    card = (
        "observation 900\nbin a a a\nprocess s b c\nprocess 0 1 2\nrate 50 100 1\n"
        "k rateParam a b 1\nk param 1 0.2\nx lnN - - 1.1\n"
    )
    said = evaluate(PAGE, views.remarks, text=card, method="asymptotic")
    assert said.count("'k' beyond the range") == 1
    assert "default_bounds" not in said


@pytest.mark.parametrize(("counts", "warned"), [("0,1,0.5", True), ("9000,300,9000", False)])
def test_the_asymptotic_method_is_doubted_at_low_counts(counts, warned):
    assert bool(evaluate(PAGE, views.doubt, text=f"n,s,b\n{counts}\n{counts}1\n")) == warned


def test_signal_points_go_by_their_masses_and_the_results_name_theirs():
    call = evaluator(PAGE, text="region,n,b\nA,0,1\n", signals="mass,A\n1000,1\n200,2\n")
    assert call(work.loaded).points == ["mass 200", "mass 1000"]
    assert all("mass 200" in call(text) for text in (understood.understood, views.sentence))


def test_a_channel_keeps_its_control_region():
    [region] = evaluate(PAGE, channel_work.regions, text=CONTROLLED)
    assert region.result.limit.inputs == sc.on_off(s=2, n=4, m=20, tau=5).inputs


def test_rows_without_a_signal_stand_alone():
    call = evaluator(PAGE, text="region,n,b\nA,8,3\nB,0,1\n", row=2)
    assert call(work.subject).region == "B"
    (a, z, *_), (b, _, _, limit, *_) = call(channel_views.region_rows).rows
    assert (a, z) == ("A", pytest.approx(2.260, abs=1e-3))
    assert (b, limit) == ("B", pytest.approx(-math.log(0.05)))


def test_exact_channels_never_wait_for_toys_and_none_stays_provisional(monkeypatch):
    monkeypatch.setattr(channel_work, "TOY_SECONDS", 0)
    call = evaluator(PAGE, text="n,s,b\n1,2 ± 1,1\n" + "0,2,1\n" * 14)
    sampled, *exact = call(channel_work.quick_regions)
    assert sampled.provisional
    assert "Provisional" in channel_views.region_figure_note([sampled, *exact])
    assert [each.result.limit.observed for each in exact] == pytest.approx([math.log(20) / 2] * 14)
    late, *kept = call(channel_work.regions)
    assert (late.result, late.provisional, kept) == (None, False, exact)
    assert "countlab limit FILE --rows" in channel_views.region_note([late])


def test_among_many_channels_the_combination_is_named_and_heads_the_table():
    call = evaluator(PAGE, text="n,s,b\n" + "1,2,1\n" * 30)
    reading = call(work.reading)
    compared = channel_views.compared(
        reading, call(channel_work.quick_regions), quick=call(work.quick)
    )
    ticks = channel_views.region_figure(reading, compared).x.spaced(7)
    assert (ticks[31], len(ticks)) == ("Combined", 7)
    assert channel_views.region_rows(reading, compared).rows[0][0] == "Combined"


def test_a_statistics_only_result_has_the_lhc_value_beside_it():
    call = evaluator(PAGE, text="region,n,b,sigma_b\nrare,1,0.1,0.02\n", constraint="log_normal")
    tile = call(views.profile_tile)
    assert "4.65 events" in tile
    assert "The LHC convention gives 4.06 events" in tile
    assert call(channel_views.region_rows).rows[0][-1] == pytest.approx(4.060, abs=1e-3)


def test_every_fraction_of_every_page_may_be_a_percentage():
    fractions = [
        parameter
        for page in all_pages()
        for name, parameter in page.parameters.items()
        if name in ("cl", "min_power", "sigma_rel") and isinstance(parameter, param.Number)
    ]
    assert len(fractions) > 10
    assert {parse(parameter, "68.3%") for parameter in fractions} == {0.683}


@pytest.mark.parametrize(("method", "limit"), [("default", 2.996), ("asymptotic", 1.921)])
def test_the_chosen_method_reaches_the_results_and_their_python(method, limit):
    call = evaluator(PAGE, text="n,s,b\n0,1,0\n", method=method)
    assert call(work.headline).limit.observed == pytest.approx(limit, abs=1e-3)
    assert call(channel_work.regions)[0].result.limit.observed == pytest.approx(limit, abs=1e-3)
    exec(call(scripts.scan), script := {})
    assert script["limit"].observed == pytest.approx(limit, abs=1e-3)


def test_a_card_without_an_observation_has_expected_results():
    call = evaluator(PAGE, text=CONTROLLED.replace("observation 4 20\n", ""))
    assert "expected, as no count of a signal region is used" in call(views.profile_tile)
    assert "expected, as no count of a signal region is used" in call(views.marginal_tile)
    assert "expected" in call(views.sentence)


def test_the_visitor_chooses_the_control_regions():
    card = CONTROLLED.replace("sr sr cr\nprocess s b b\nprocess 0 1 1\nrate 2 1 5", TRACE)
    assert "Taken as control regions: 'cr'" in evaluate(PAGE, understood.notes, text=card)
    assert evaluate(PAGE, work.reading, text=card, controls="none").regions == ["sr", "cr"]


def test_a_best_fit_at_the_nominal_value_is_not_shown_as_noise():
    call = evaluator(PAGE, text="n,s,b,sigma_rel\n20.000001,5,10,0.2\n")
    assert "The best fit is 0. " in call(volume.parameter_note)


def test_a_blind_channel_still_lists_its_background():
    rows = evaluator(PAGE, text=CONTROLLED, blind=True)(understood.yield_rows).rows
    assert list(rows[0]) == ["sr", "", 2, 4]
