// The curve F that turns a linear predictor into the probability of a positive result.
#pragma once

#include "diagnostic/products.hpp"
#include "numerics/normal.hpp"

namespace condlca {

enum class Link { probit, logit };

// F(x), 1 - F(x) and F'(x) over an array. The two tails are at least kLeastProbability.
inline void apply_link(Link link, const double* x, Index size, double* below, double* above,
                       double* density) {
  const auto apply = [&](auto tails_at) {
#pragma omp simd
    for (Index i = 0; i < size; ++i) {
      const auto [low, high, slope] = tails_at(x[i]);
      below[i] = low + kLeastProbability, above[i] = high + kLeastProbability, density[i] = slope;
    }
  };
  if (link == Link::probit)
    apply([](double at) { return normal_tails(at); });
  else
    apply([](double at) { return logistic_tails(at); });
}

// Averaging F(a + b) over b ~ N(0, v) gives F(a / sqrt(1 + attenuation * v)): exactly for the
// probit and nearly for the logit, where it only chooses the coordinates.
constexpr double attenuation(Link link) { return link == Link::probit ? 1 : 0.346; }

}  // namespace condlca
