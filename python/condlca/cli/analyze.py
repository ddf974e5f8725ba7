"""`condlca analyze`: the accuracy of each test, and whether the tests err together."""

import argparse
import re
from typing import Any

from condlca.cli.common import add_output_options, comma_list, show
from condlca.errors import InputError

_DESCRIPTION = """Estimate each test's sensitivity and specificity without a gold standard, and
say whether the tests err together. The table has a column for each test, and a
row for each subject or for each pattern of results with its count."""
_EXAMPLES = """examples:
  condlca analyze --example carcinoma
  condlca analyze ratings.csv --seed 1 --report report.html
  condlca analyze herds.xlsx --tests PCR,ELISA,culture --population herd
  condlca analyze lab.csv --positive reactive --missing inconclusive --json
  condlca analyze --study study.toml

Exit status: 0, or 2 for bad input, with its cause on standard error.
"""


def register(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "analyze",
        help="accuracy of tests that may err together",
        description=_DESCRIPTION,
        epilog=_EXAMPLES,
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument("file", nargs="?", metavar="FILE", help="a CSV, TSV or xlsx file")
    source.add_argument(
        "--example", metavar="NAME", help="carcinoma, strongyloides, tuberculosis or simulated"
    )
    parser.add_argument("--study", metavar="FILE", help="columns, model and priors, in TOML")
    add = parser.add_argument_group("reading the table").add_argument
    add("--tests", type=comma_list, metavar="A,B,C", help="test columns (default: all others)")
    add("--count", metavar="COL", help="column of pattern counts")
    add("--population", metavar="COL", help="column of populations, each with its prevalence")
    add("--positive", type=_positive, metavar="VALUE", help="positive value, or by test: A=2,B=1")
    add(
        "--missing",
        type=comma_list,
        action="extend",
        metavar="VALUE",
        help="value that means no result; may be repeated",
    )
    add("--truth", metavar="COL", help="column with the true class of verified subjects")
    add("--sheet", metavar="NAME", help="sheet of a workbook")
    add_output_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from condlca.analysis.analysis import analyze
    from condlca.analysis.study import READING_OPTIONS, Study, read_study
    from condlca.data.examples import load_example
    from condlca.data.loading import load_with

    study = Study() if options.study is None else read_study(options.study)
    given = {name: value for name in READING_OPTIONS if (value := vars(options)[name]) is not None}
    covariates = study.model.covariates() if study.model else ()
    reading = {**study.reading, **given, "reserved": covariates}
    if options.example is not None:
        data = load_example(options.example, **reading)
    elif (file := options.file or study.file) is not None:
        data = load_with(file, **reading)
    else:
        raise InputError("Give a data file, --example NAME, or a --study that names a file.")
    seed = study.seed if options.seed is None else options.seed
    analysis = analyze(data, study.model, priors=study.priors, seed=seed)
    show(options, analysis, analysis.to_dict, analysis.save)


def _positive(text: str) -> str | dict[str, str]:
    pairs = [re.fullmatch(r"([^<>=]+)=(.+)", item) for item in comma_list(text)]
    return {pair[1]: pair[2] for pair in pairs if pair} if pairs and all(pairs) else text
