"""What a maximum-likelihood fit says of each thing that makes it doubtful."""

from condlca.errors import Problem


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
