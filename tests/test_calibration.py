"""A quick, seeded slice of the calibration and coverage studies in bench/."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

BENCH = Path(__file__).parents[1] / "bench"
calibration = SimpleNamespace(**runpy.run_path(BENCH / "calibration.py"))
coverage = SimpleNamespace(**runpy.run_path(BENCH / "coverage.py"))


def p_value(case, run):
    return calibration.uniformity(calibration.ranks(calibration.CASES[case], run, range(30)))[1]


@pytest.mark.parametrize("method", ["collapsed", "gibbs"])
@pytest.mark.parametrize("case", ["independence", "random effect", "covariance"])
def test_ranks_are_uniform(case, method):
    assert p_value(case, calibration.sampler(method)) > calibration.LEVEL


def test_a_broken_sampler_is_caught():
    assert p_value("independence", calibration.counts_twice) < calibration.LEVEL


def test_recommended_intervals_cover_where_bic_misses_the_dependence():
    table = coverage.outcomes(coverage.DESIGNS["dependent, 300"], range(3))
    assert table.loc[table["call"] == "analyze", "covered"].mean() >= 0.9
