from countlab.jobs.costs import Costs


def after(*jobs):
    costs = Costs()
    for kind, seconds in jobs:
        costs.note(kind, seconds)
    return costs


def test_a_tenth_of_a_second_is_light_except_beside_a_class_of_far_shorter_jobs():
    assert after(("toys", 0.1)).is_light("toys")
    crowded = after(*[("limits", 0.01)] * 20, ("toys", 0.1))
    assert crowded.is_light("limits")
    assert not crowded.is_light("toys")


def test_one_slow_call_does_not_cost_a_kind_its_lane():
    assert after(*[("limits", 0.01)] * 20, ("limits", 0.3)).is_light("limits")


def test_unknown_long_and_forgotten_kinds_are_not_light():
    costs = after(("long", 0.3), ("short", 0.01))
    costs.forget("short")
    assert not any(map(costs.is_light, ["new", "long", "short"]))
