#include "diagnostic/parameter.hpp"

#include <algorithm>

namespace condlca {

using enum Prior::Kind;

double Parameter::fixed_value() const {
  return domain == Domain::probability ? std::clamp(normal_quantile(prior.a), -40., 40.) : prior.a;
}

Parameter::Mapped Parameter::map(double u) const {
  if (domain == Domain::real) return {u, 1};
  if (domain == Domain::probability && !stretched) {
    const double pull = prior.kind == beta ? -u : 0;
    if (!prior.truncated()) return {u, 1, pull * u / 2, pull};
    const auto [below, above, density] = normal_tails(u);
    const double width = prior.upper - prior.lower;
    const double value = normal_quantile(prior.lower + width * below + kLeastProbability,
                                         1 - prior.upper + width * above + kLeastProbability);
    return {value, width * density / normal_tails(value).density, pull * u / 2, pull};
  }
  const double angle = domain == Domain::positive ? softplus(u) : u;
  const double grown = std::exp(angle), sinh = (grown - 1 / grown) / 2, cosh = grown - sinh;
  Mapped mapped{sinh, cosh, 0, sinh / cosh};
  if (domain == Domain::positive) {
    const auto [below, above, density] = logistic_tails(u);
    mapped.slope *= below, mapped.d_log_volume = mapped.d_log_volume * below + above;
  }
  if (prior.kind == flat)
    mapped.d_log_volume = 0;
  else
    mapped.log_volume = std::log(mapped.slope);
  return mapped;
}

double Parameter::coordinate_of(double value) const {
  if (domain == Domain::loading || stretched) return std::asinh(value);
  if (domain == Domain::positive) return std::log(std::expm1(std::asinh(value)));
  if (!prior.truncated()) return value;
  const auto [below, above, density] = normal_tails(value);
  const double width = prior.upper - prior.lower;
  return normal_quantile((below - prior.lower) / width, (above - (1 - prior.upper)) / width);
}

double Parameter::log_prior(Values& values, Index k) const {
  const double a = prior.a, b = prior.b, value = values.value[k];
  switch (prior.kind) {
    case beta:
      if (a == 1 && b == 1) return 0;
      values.add_counts(k, a - 1, b - 1);
      return (a - 1) * std::log(values.below[k]) + (b - 1) * std::log(values.above[k]);
    case normal: {
      const bool on_intercept = k < values.rates();
      const double z = ((on_intercept ? values.intercept(k) : value) - a) / b;
      (on_intercept ? values.d_intercept : values.d_value)[k] -= z / b;
      if (!on_intercept) return -z * z / 2;
      values.d_spread[k] += 1 / values.spread[k];
      return std::log(values.spread[k]) - z * z / 2;
    }
    case student:
      values.d_value[k] -= (a + 1) * value / (a * b * b + value * value);
      return -(a + 1) / 2 * std::log(1 + square(value / b) / a);
    default:
      return 0;
  }
}

}  // namespace condlca
