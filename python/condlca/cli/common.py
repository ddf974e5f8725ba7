"""The options and the output that subcommands share."""

import argparse
import csv
import json
import math
import sys
from collections.abc import Callable, Mapping
from typing import Any

from condlca.errors import InputError


def comma_list(text: str) -> list[str]:
    """A,B,C as a list. An item with a comma goes in double quotes."""
    return next(csv.reader([" ".join(text.split())], skipinitialspace=True))


def add_output_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("running and output")
    group.add_argument("--seed", type=int, metavar="N", help="fixes the result exactly")
    group.add_argument("--json", action="store_true", help="print one JSON object, not tables")
    group.add_argument(
        "--report", type=_report_path, metavar="FILE", help="also write a report, as one HTML page"
    )


def show(
    options: argparse.Namespace,
    result: object,
    to_dict: Callable[[], Mapping[str, Any]],
    save: Callable[[str], object],
) -> None:
    """Print the result, and write its report even if nobody reads what is printed."""
    try:
        text = json.dumps(_strict(to_dict()), indent=2, allow_nan=False) if options.json else result
        print(text, flush=True)
    except BrokenPipeError:
        _save(options.report, save)
        raise
    _save(options.report, save)


def _save(path: str | None, save: Callable[[str], object]) -> None:
    if path is not None:
        save(path)
        print(f"Report written to {path}", file=sys.stderr)


def _report_path(text: str) -> str:
    from condlca.display.report import report_path

    try:
        report_path(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error).removesuffix(".")) from error
    return text


def _strict(value: Any) -> Any:
    """JSON has no NaN or infinity, and knows nothing of NumPy."""
    if isinstance(value, Mapping):
        return {str(name): _strict(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if hasattr(value, "tolist"):
        return _strict(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value
