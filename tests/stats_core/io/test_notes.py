import pickle

import stats_core as sc
from stats_core.io.additions import without_signal


def test_notes_are_dropped_by_their_kind_and_never_by_their_words():
    table = "region,n,b,sigma_b\nbackground-only,3,2,1\nB,5,4,1\nC,7,9,1\nTotal,15,15,1.7\n"
    table = table.replace("Total", "no signal column")
    analysis = pickle.loads(pickle.dumps(sc.load(table)))
    dropped = set(analysis.notes) - set(without_signal(analysis).notes)
    assert sorted(note.split()[0] for note in dropped) == ["So", "There"]
    assert any("sum of the other rows" in note for note in without_signal(analysis).notes)


def test_a_guarded_result_keeps_its_own_note_apart():
    limit = sc.upper_limit(sc.gaussian(s=1, b=0.5, sigma_b=0.05, n=1))
    assert limit.statistics_only
    assert "statistics-only" in limit.note
    assert limit.own_note == ""
