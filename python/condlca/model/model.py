"""The description of a latent class model."""

from collections.abc import Sequence
from dataclasses import dataclass

from condlca import limits
from condlca.data import Data, as_data
from condlca.data.formula import formula_columns
from condlca.errors import InputError
from condlca.model.dependence import Dependence, kinds
from condlca.options import choice, items, settle, test_names, whole_number


@dataclass(frozen=True)
class Model:
    """P(x) = sum_c share_c * prod_blocks P_block(x_block | c).

    Tests outside every part of `dependence` are independent within a class. `prevalence` is a
    formula for the class shares, such as "~ age + sex". `varying` lists the tests whose accuracy
    differs by population. Classes are numbered by rising mean positive rate: of two, 1 is diseased.
    """

    classes: int = 2
    dependence: Sequence[Dependence] = ()
    link: str = "probit"
    prevalence: str | None = None
    varying: Sequence[str] = ()

    def __post_init__(self) -> None:
        given = [self.dependence] if isinstance(self.dependence, Dependence) else self.dependence
        dependence = items("dependence", given, "parts such as RandomEffect()")
        for part in dependence:
            if not isinstance(part, Dependence):
                known = " or ".join(f"{kind.__name__}(...)" for kind in kinds())
                raise InputError(f"Each part of dependence must be {known}, not {part!r}.")
        settle(
            self,
            classes=whole_number("classes", self.classes, 1, limits.CLASSES),
            dependence=dependence,
            link=choice("link", self.link, ("probit", "logit")),
            varying=test_names(
                "varying", [self.varying] if isinstance(self.varying, str) else self.varying
            ),
        )
        if self.covariates() and self.classes == 1:
            raise InputError("A formula for prevalence needs at least two classes.")

    def covariates(self) -> tuple[str, ...]:
        """The columns that the formula uses."""
        return () if self.prevalence is None else formula_columns(self.prevalence)

    def __str__(self) -> str:
        parts = [f"{self.classes} class{'es' * (self.classes > 1)}"]
        parts += [str(part) for part in self.dependence] or ["independent tests"]
        parts += ["logit link"] * (self.link == "logit")
        parts += [f"class shares {self.prevalence}"] * bool(self.covariates())
        parts += [f"accuracy of {', '.join(self.varying)} by population"] * bool(self.varying)
        return "; ".join(parts)


INDEPENDENT = Model()


def data_for(source: object, *models: object) -> Data:
    """`source` as data for these models, whose covariates are then not taken for tests."""
    columns: dict[str, None] = {}
    for model in models:
        if not isinstance(model, Model):
            raise InputError(f"model must be a Model(...), not {model!r}.")
        columns |= dict.fromkeys(model.covariates())
    return as_data(source, reserved=tuple(columns))
