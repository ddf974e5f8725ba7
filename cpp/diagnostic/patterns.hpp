// Subjects collapsed to patterns, and the distinct parts of those patterns.
#pragma once

#include <vector>

#include "numerics/types.hpp"

namespace condlca {

using Results = Eigen::Matrix<std::int8_t, Eigen::Dynamic, Eigen::Dynamic>;  // 1, 0 or kMissing
using Indices = Eigen::ArrayXi;
using Tests = std::vector<int>;

inline constexpr int kMissing = -1;

struct Patterns {
  Results results;
  Array counts;
  Indices group;  // whose class shares apply; kMissing for none, which conditions on `truth`
  Indices truth;  // the verified class, or kMissing
  Index size() const { return results.rows(); }
};

struct Distinct {
  Indices index;           // of each row among the distinct ones, in order of first appearance
  std::vector<int> first;  // the first row of each
  Index size() const { return first.size(); }
};

// Tells rows apart by their results on `tests`, and by `kind` (numbers from 0) if that is given.
Distinct distinct_rows(const Results& results, const Tests& tests, Indices kind = {});

// The results on `tests` of each distinct row.
Results restrict_to(const Results& results, const Tests& tests, const Distinct& rows);

Tests first_tests(Index count);

}  // namespace condlca
