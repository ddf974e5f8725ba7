// One parameter: how an unconstrained coordinate becomes its value, and its prior.
#pragma once

#include "diagnostic/values.hpp"

namespace condlca {

enum class Domain {
  probability,  // the value is its quantile under the link
  loading,      // sinh of the coordinate, which tames the heavy tails of loadings
  positive,     // sinh of its softplus
  real,
};

struct Prior {
  enum class Kind {
    flat,     // adds nothing, for maximum likelihood; it too may be truncated
    fixed,    // at a
    beta,     // (a, b), truncated to [lower, upper]
    normal,   // mean a and sd b; on a rate, for its intercept
    student,  // a degrees of freedom, scale b
  };
  Kind kind;
  double a, b, lower, upper;

  bool truncated() const { return lower > 0 || upper < 1; }
};

struct Parameter {
  Domain domain;
  Prior prior;
  // Of a probability: its value is the sinh of the coordinate. A wide normal prior on an intercept
  // leaves a long plateau where the rate is all but 0 or 1, and chains would wander on it.
  bool stretched;

  template <Real R>
  struct Mapped {
    R value, slope;                  // slope: of the value in the coordinate
    R log_volume{}, d_log_volume{};  // what the change of variables adds to a prior
  };

  bool free() const { return prior.kind != Prior::Kind::fixed; }
  double fixed_value() const;
  template <Real R>
  Mapped<R> map(R coordinate) const;
  double coordinate_of(double value) const;  // not finite outside the prior's range

  // Of the k-th of `values`, up to a constant and `log_volume`.
  template <Real R, typename Reals>
  R log_prior(const BasicValues<Reals>& values, Index k) const;
  void add_prior_slopes(Values& values, Index k) const;
};

}  // namespace condlca
