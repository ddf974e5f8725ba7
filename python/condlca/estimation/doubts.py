"""What a fit or a posterior says of each thing that makes it doubtful."""

from condlca.errors import Problem

_WHERE_OTHER_PRIORS = "(in the report, or from .sensitivity_to_priors() in Python)"


def stopped_short() -> Problem:
    return Problem(
        "not_converged",
        "The estimates had not settled when the search ended. Try a simpler model or a larger "
        "penalty.",
    )


def flat(names: str) -> Problem:
    return Problem(
        "not_identified",
        f"Other values of {names} fit the data equally well, so they have no standard errors. "
        "Simplify the model, add tests or populations, or sample the posterior under informative "
        "priors.",
    )


def resampled(names: str) -> Problem:
    return Problem(
        "not_identified",
        f"The data cannot identify {names}, so the spread of the replicates is no measure of their "
        "uncertainty.",
    )


def on_boundary(names: str) -> Problem:
    return Problem(
        "boundary",
        f"At the edge of their range, or running off without limit: {names}. They have no standard "
        "errors, and their intervals are from the profile likelihood. A posterior has estimates "
        "inside the range.",
    )


def tied_classes() -> Problem:
    return Problem(
        "boundary",
        "Two classes have the same mean positive rate, so the model's classes would rather trade "
        "places. Check `within` and the coding of the truth column.",
    )


def reached_once(starts: int) -> Problem:
    return Problem(
        "multimodal",
        f"Only one of {starts} starts reached this optimum, so a better one may exist. Try more "
        "starts.",
    )


def rival_optimum(names: str) -> Problem:
    return Problem(
        "multimodal",
        f"Another optimum fits almost as well with quite different {names}. The standard errors "
        "hold for this one alone, and the intervals may be too narrow. A posterior weighs the two.",
    )


def unsettled(names: str, rhat: float, ess: float, method: str) -> Problem:
    remedy = "Try the collapsed sampler, or ask" if method == "gibbs" else "Ask"
    return Problem(
        "not_converged",
        f"The chains have not pinned down {names}: R-hat is up to {rhat:.3f} and the effective "
        f"draws as few as {ess:.0f}. {remedy} for more draws, or simplify the model.",
    )


def rests_on_priors(names: str) -> Problem:
    return Problem(
        "not_identified",
        f"The data alone cannot identify {names}: only the priors do, however many subjects there "
        f"are. Justify the priors and report the estimates under others {_WHERE_OTHER_PRIORS}, or "
        "add tests or populations.",
    )


def two_peaks(names: str) -> Problem:
    return Problem(
        "multimodal",
        f"The posterior of {names} has separate peaks: the data allow two explanations, and the "
        "mean may lie between them. Report the intervals, and look at the draws.",
    )


def leans_on_priors(cause: str, names: str) -> Problem:
    return Problem(
        "prior_sensitive",
        f"{cause} puts {names} outside the interval, so the result leans on the priors. Look at "
        f"the estimates under others {_WHERE_OTHER_PRIORS}.",
    )
