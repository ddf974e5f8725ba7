"""How a result shows itself."""

from condlca.display.document import Document
from condlca.display.report import as_fragment
from condlca.display.text import as_text


class Displayed:
    """Shows `_document()` as text, and as HTML in a notebook. A dataclass needs `repr=False`."""

    def _document(self) -> Document:
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self._document())

    def _repr_html_(self) -> str:
        return as_fragment(self._document())
