#include "diagnostic/patterns.hpp"

#include <numeric>

#include "numerics/parallel.hpp"

namespace condlca {

// Each test splits the sets of rows found so far, so the time is linear and nothing is hashed.
Distinct distinct_rows(const Results& results, const Tests& tests, Indices kind) {
  const Index rows = results.rows();
  Distinct found{kind.size() == rows ? std::move(kind) : Indices::Zero(rows), {}};
  if (rows == 0) return found;
  Index sets = found.index.maxCoeff() + 1;
  std::vector<int> renumbered;
  const auto split = [&](auto result_of) {
    renumbered.assign(3 * sets, -1);
    found.first.clear();
    for (int row = 0; row < rows; ++row) {
      int& set = renumbered[3 * Index{found.index[row]} + 1 + result_of(row)];
      if (set < 0) set = found.size(), found.first.push_back(row);
      found.index[row] = set;
    }
    sets = found.size();
  };
  if (tests.empty()) split([](int) { return 0; });
  for (const int test : tests) {
    check_interrupt();
    split([column = &results(0, test)](int row) { return column[row]; });
    if (sets == rows) break;
  }
  return found;
}

Results restrict_to(const Results& results, const Tests& tests, const Distinct& rows) {
  return results(rows.first, tests);
}

Tests first_tests(Index count) {
  Tests tests(count);
  std::iota(tests.begin(), tests.end(), 0);
  return tests;
}

}  // namespace condlca
