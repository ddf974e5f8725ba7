"""The joint model's part of the compiled core."""

from typing import TYPE_CHECKING

from condlca import native

if TYPE_CHECKING:
    from condlca.joint import _core as core
else:
    core = native.core.joint

__all__ = ["core"]
