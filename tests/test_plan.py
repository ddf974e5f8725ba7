"""Planning a study by simulation."""

import pytest

import condlca as cl

TRUTH = {"prevalence": 0.35, "se": [0.9, 0.85, 0.8, 0.75], "sp": [0.95, 0.9, 0.88, 0.85]}


@pytest.fixture(scope="module")
def plan():
    return cl.plan([500, 2000], **TRUTH, replicates=20, seed=1)


def test_four_times_the_subjects_halve_the_intervals(plan):
    assert plan.index.names == ["size", "parameter"]
    assert (plan.loc[2000, "width"] / plan.loc[500, "width"]).between(0.42, 0.58).all()
    assert plan["coverage"].mean() > 0.9
    assert plan["bias"].abs().max() < 0.02
    assert not plan["failed"].any()


def test_ignoring_dependence_shows_as_bias_and_lost_coverage():
    truth = TRUTH | {"loading": [1.5, 1.5, 0, 0]}
    row = cl.plan([3000], **truth, model=cl.Model(), replicates=10, seed=1).loc[3000, "se[test2]"]
    assert row["bias"] > 0.03
    assert row["coverage"] < 0.3


def test_the_plot_draws_the_table(plan):
    bias, width, coverage = plan.plot().axes[:3]
    for axes, column in ((bias, "bias"), (width, "width"), (coverage, "coverage")):
        assert list(axes.lines[1].get_ydata()) == list(plan[column].xs("se[test2]", level=1))


def test_failed_replicates_are_counted():
    """A study fails if it holds a result that the fixed accuracies rule out."""
    truth = {"prevalence": 0.3, "se": [0.98, 0.8, 0.8], "sp": [0.9, 1, 0.9]}
    priors = cl.Priors(se={"test1": cl.Fixed(1)}, sp={"test2": cl.Fixed(1)})
    plan = cl.plan([100], **truth, priors=priors, replicates=12, seed=1)
    failures = plan.attrs["failures"][100]
    assert 0 < len(failures) == plan["failed"].iloc[0] < 12
    assert "rule out" in failures[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sizes": []}, "sizes"),
        ({"sizes": [0]}, "sizes"),
        ({"replicates": 0}, "replicates"),
        ({"model": cl.Model(3)}, "two classes"),
        ({"priors": cl.Priors(se={"pcr": cl.Beta(9, 1)})}, "pcr"),
        ({"executor": "dask"}, "executor"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(cl.InputError, match=cause):
        cl.plan(**{"sizes": [50]} | TRUTH | options, seed=1)
