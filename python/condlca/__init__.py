"""Accuracy of diagnostic tests and raters that err together, without a gold standard."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from condlca.errors import InputError as InputError
    from condlca.errors import Problem as Problem

__version__ = "0.1.0"

# Names load on first use, so that `condlca --help` does not wait for the numerical stack.
_HOMES = {
    "InputError": "errors",
    "Problem": "errors",
    "Data": "data",
    "example": "data",
    "load": "data",
}
__all__ = [*_HOMES, "joint"]


def __getattr__(name: str) -> Any:
    if name == "joint":
        return import_module("condlca.joint")
    if name in _HOMES:
        return getattr(import_module(f"condlca.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'condlca' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
