// Classes are numbered by rising mean positive rate, and each effect's loadings sum to a positive
// number. Under an exact symmetry a point is relabelled to that order. Otherwise it is kept there.
#pragma once

#include "diagnostic/shares.hpp"

namespace condlca {

struct Labelling {
  struct Sign {
    std::vector<int> loadings;  // one parameter per test, so a shared one repeats
    bool symmetric;
  };

  bool exchangeable;
  Eigen::ArrayXXi per_class;  // parameters that trade places with the classes: a column per class
  std::vector<Sign> signs;

  // Minus infinity out of order. An optimiser is held off that edge by a barrier of the given
  // strength, which is exactly zero a short way inside. Adds its derivatives to `values`.
  double keep_in_order(Values& values, double strength) const;

  // Negative at the points that are out of order.
  Pack least_margin(const PackedValues& values) const;

  // Writes the relabelled values and returns true, unless they were in order. `rates` are marginal.
  bool relabel(const Values& values, const Shares& shares, const double* rates,
               Array& relabelled) const;

  // Rewrites `relabelled` so that class c takes over from class order[c].
  void renumber(const Values& values, const Shares& shares, const std::vector<int>& order,
                Array& relabelled) const;
};

}  // namespace condlca
