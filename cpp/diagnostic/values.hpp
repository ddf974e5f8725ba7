// The model's parameters at one point, and the derivatives gathered for them.
#pragma once

#include "diagnostic/link.hpp"

namespace condlca {

// The first classes * tests parameters are the marginal positive rates, class by class.
template <typename Reals>
struct BasicValues {
  Link link;
  int classes, tests;
  double precision;  // quadrature aims at a relative error of exp(-precision)

  Reals value{};           // for a probability, its quantile under the link
  Reals below{}, above{};  // the link's curve at `value`
  Reals spread{};          // per rate: the intercept over `value`; blocks set it

  Index rates() const { return Index{classes} * tests; }
  Index rate(int c, int test) const { return Index{c} * tests + test; }
  auto intercept(Index rate) const { return value[rate] * spread[rate]; }
};

// At several points at once, for the probit link and without derivatives.
using PackedValues = BasicValues<Packs>;

struct Values : BasicValues<Array> {
  Array density;  // of the link's curve at `value`
  Array d_value, d_intercept, d_spread;

  Values(Link link, int classes, int tests, Index parameters, double precision)
      : BasicValues{link, classes, tests, precision} {
    for (Array* each : {&value, &below, &above, &density, &d_value}) each->setZero(parameters);
    for (Array* each : {&spread, &d_intercept, &d_spread}) each->setOnes(rates());
  }

  // The derivative in `spread` with `value` held, counting its path through the intercept.
  double total_d_spread(Index rate) const {
    return d_spread[rate] + d_intercept[rate] * value[rate];
  }

  // Adds the derivative of positives * log(p) + negatives * log(1 - p).
  void add_counts(Index k, double positives, double negatives) {
    d_value[k] += positives * (density[k] / below[k]) - negatives * (density[k] / above[k]);
  }
};

}  // namespace condlca
