"""The kinds of dependence. A module in this folder adds one by subclassing `Dependence`."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from condlca.model.assembly import Assembly


class Dependence(ABC):
    """A frozen dataclass, whose fields are also its keys in a study file."""

    @staticmethod
    @abstractmethod
    def assemble(parts: Sequence[Any], assembly: Assembly) -> None:
        """Add the parameters and blocks of all of a model's parts of this kind."""

    @abstractmethod
    def __str__(self) -> str:
        """The part in words, for a methods paragraph: "a random effect on A, B"."""


def kinds() -> list[type[Dependence]]:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return sorted(Dependence.__subclasses__(), key=lambda kind: kind.__name__)
