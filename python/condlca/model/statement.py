"""The priors of a model in words, for a methods paragraph."""

from collections import defaultdict
from collections.abc import Mapping

_NOUNS = {
    "prevalence": "prevalence",
    "share": "class shares",
    "se": "sensitivity",
    "sp": "specificity",
    "p": "positive rate",
    "loading": "loading",
    "tau": "occasion scale tau",
    "cov": "covariance",
    "coef": "coefficient",
}
_MOST_NAMED = 3  # of those that have the commonest prior


def describe_priors(statements: Mapping[str, str]) -> str:
    """From each parameter's prior: "Beta(9, 1) for the sensitivity of A; Uniform(0, 1) for ..."."""
    labels: dict[str, dict[str, list[str]]] = {family: defaultdict(list) for family in _NOUNS}
    for name, prior in statements.items():
        family, _, label = name.partition("[")
        labels.setdefault(family, defaultdict(list))[prior].append(
            label[:-1].replace(",", " with ").replace("|", " in ")
        )

    subjects = defaultdict(list)
    for family, by_prior in labels.items():
        ranked = sorted(by_prior.items(), key=lambda each: len(each[1]))
        for prior, named in ranked:
            noun = _NOUNS.get(family, family)
            if len(ranked) == 1 and len(named) > 1:
                subjects[prior].append(f"each {noun}")
            elif prior == ranked[-1][0] and len(named) > _MOST_NAMED:
                subjects[prior].append(f"every other {noun}")
            else:
                of = f" {'in' if family == 'prevalence' else 'of'} {_joined(named)}"
                subjects[prior].append(f"the {noun}{of * any(named)}")
    return "; ".join(f"{prior} for {_joined(each)}" for prior, each in subjects.items())


def _joined(words: list[str]) -> str:
    last = ", and " if any(" and " in word for word in words) else " and "
    return last.join(filter(None, [", ".join(words[:-1]), words[-1]]))
