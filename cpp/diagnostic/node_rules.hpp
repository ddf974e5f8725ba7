// Chooses the quadrature rule afresh at each point, from how steep the integrand is there.
#pragma once

#include <map>

#include "diagnostic/link.hpp"
#include "numerics/quadrature.hpp"

namespace condlca {

// Of a product of link curves F(a_j + slope_j * b).
struct Steepness {
  double curvature = 0;  // about the most that its logarithm bends
  double pole = 0;       // the largest logit slope: those curves have poles pi / slope off the axis

  template <typename Slopes>
  static Steepness of(Link link, const Eigen::ArrayBase<Slopes>& slopes) {
    if (link == Link::probit) return {0.8 * slopes.square().sum(), 0};
    return {0.25 * slopes.square().sum(), slopes.abs().maxCoeff()};
  }

  // At the steepest of a pack of points.
  static Steepness of(Link link, const Packs& slopes) {
    Pack squares{};
    for (const Pack slope : slopes) squares += square(slope);
    return of(link, Eigen::Array<double, 1, 1>(std::sqrt(widen(squares).maxCoeff())));
  }
};

class NodeRules {
 public:
  // The smaller of the Gauss-Hermite and evenly spaced rules whose relative error is about
  // exp(-precision), with a multiple of 8 nodes and not many more than `most`.
  const Rule& choose(Steepness steepness, double precision, double most);

 private:
  std::map<int, Rule> hermite_, even_;
};

}  // namespace condlca
