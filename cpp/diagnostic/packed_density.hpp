// The density at a pack of points at once. A sampler's proposals do not wait for each other and
// need no gradient, and an error of a hundredth in their log density does no harm.
#pragma once

#include "diagnostic/values.hpp"

namespace condlca {

class Density;

class PackedDensity {
 public:
  // Whether the model's blocks can be packed, and single precision is enough for it.
  static bool suits(const Density& density);

  explicit PackedDensity(const Density& density);

  // As `LogDensity::evaluate_proposals`, but NaN where a probability came near underflow.
  void evaluate(Density& density, const Table& points, Eigen::Ref<Array> log_densities);

 private:
  WidePack evaluate_pack(Density& density);

  PackedValues values_;
  Packs points_;
};

}  // namespace condlca
