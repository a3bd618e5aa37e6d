from support.marked_runs import simulate


def test_unequal_groups_keep_coverage_and_false_winners_in_score_and_grade():
    shares = simulate(200, 15, 0.5)
    assert min(shares[name] for name in ("score's mean", "grade's accuracy", "kappa")) >= 0.94
    assert max(shares["score's winner"], shares["grade's winner"]) <= 0.05
