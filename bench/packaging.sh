#!/usr/bin/env bash
# Installs the committed tree in the ways that users do, and runs the main job outside the checkout.
#
#   bench/packaging.sh [newest] [oldest] [sanitizers]      all three by default
#
#   newest      from the sdist, with clang and no OpenMP, on conda-forge's newest Python (micromamba)
#   oldest      from a git URL to a wheel, on Python 3.11 with the oldest declared dependencies
#   sanitizers  the core's tests under AddressSanitizer and UndefinedBehaviorSanitizer (gcc)
#
# Each builds the baseline instruction set alone. WORK names a folder to keep the environments in.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
if [ -z "${WORK:-}" ]; then
  WORK=$(mktemp -d)
  trap 'rm -rf "$WORK"' EXIT
fi
mkdir -p "$WORK" && cd "$WORK"
unset PYTHONPATH
baseline=(-C cmake.define.CONDLCA_INSTRUCTION_SETS=baseline)

main_job() {
  "$1/bin/condlca" analyze --example carcinoma --seed 1 --report "$1/report.html"
  "$1/bin/python" - <<'PYTHON'
import sys
from importlib.resources import files

import numpy, pandas, condlca as cl

assert (files("condlca") / "py.typed").is_file() and (files("condlca") / "_core.pyi").is_file()
assert cl.analyze(cl.example("simulated"), seed=1).dependent_tests == ["test1", "test2", "test3"]
assert cl.fit(cl.example("tuberculosis"), seed=1).problems == ()
print("Passed on", sys.version.split()[0], "with NumPy", numpy.__version__, "and pandas", pandas.__version__)
PYTHON
}

newest() {
  [ -d newest ] || micromamba create -qy -p "$WORK/newest" -c conda-forge python pip clangxx
  newest/bin/python -m pip install -q build
  rm -rf source dist && git clone -q "$checkout" source
  newest/bin/python -m build --sdist --outdir dist source
  CXX=$WORK/newest/bin/clang++ newest/bin/python -m pip install -q dist/*.tar.gz "${baseline[@]}" \
    -C cmake.define.CMAKE_DISABLE_FIND_PACKAGE_OpenMP=ON
  main_job newest
}

oldest() {
  python3.11 -m venv oldest
  oldest/bin/pip install -qU pip
  rm -rf wheels
  oldest/bin/pip wheel -q --no-deps -w wheels "git+file://$checkout" "${baseline[@]}"
  oldest/bin/python - "$checkout/pyproject.toml" > oldest.txt <<'PYTHON'
import sys, tomllib

with open(sys.argv[1], "rb") as file:
    print(*(each.replace(">=", "==") for each in tomllib.load(file)["project"]["dependencies"]), sep="\n")
PYTHON
  oldest/bin/pip install -q -r oldest.txt wheels/*.whl
  main_job oldest
}

sanitizers() {
  python3 -m venv sanitizers
  sanitizers/bin/pip install -qU pip
  sanitizers/bin/pip install -q "$checkout[test]" "${baseline[@]}" -C cmake.define.CONDLCA_SANITIZE=ON \
    -C install.strip=false
  # Python is not built with the sanitizer, so its runtime must load first. Python also leaks by design.
  LD_PRELOAD="$(g++ -print-file-name=libasan.so) $(g++ -print-file-name=libstdc++.so)" \
    ASAN_OPTIONS=detect_leaks=0 sanitizers/bin/pytest --capture=sys -k "not past_a_limit" \
    "$checkout"/tests/test_{numerics,density,fit,sample,results,hostile}.py "$checkout/tests/joint"
}

[ $# -gt 0 ] || set -- newest oldest sanitizers
for check; do
  case $check in
    newest | oldest | sanitizers) "$check" ;;
    *) echo "Unknown check: $check" >&2 && exit 2 ;;
  esac
done
