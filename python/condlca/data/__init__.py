"""From a user's file or frame to coded test results."""

from condlca.data.dataset import Data
from condlca.data.examples import example
from condlca.data.loading import as_data, load
from condlca.data.new_rows import as_data_like

__all__ = ["Data", "as_data", "as_data_like", "example", "load"]
