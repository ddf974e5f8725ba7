#include "diagnostic/random_effect.hpp"

namespace condlca {

Loadings::Loadings(Tests tests, Eigen::ArrayXXi parameters)
    : tests_(std::move(tests)), parameters_(std::move(parameters)) {
  for (int c = 0; c < parameters_.rows(); ++c)
    if (replaces_tests(c)) classes_.push_back(c);
}

double Loadings::pull_back_spreads(Values& values, double variance) const {
  double d_variance = 0;
  for (const int c : classes_) {
    for (Index k = 0; k < parameters_.cols(); ++k) {
      const Index cell = rate(values, c, k);
      const double size = values.value[loading(c, k)];
      const double pull =
          values.total_d_spread(cell) * attenuation(values.link) * size / values.spread[cell];
      values.d_value[loading(c, k)] += pull * variance;
      d_variance += pull * size / 2;
    }
  }
  return d_variance;
}

void Loadings::report_rates(const Values& values, double variance, Vector& reported) const {
  if (values.link == Link::probit) return;  // its coordinates are exactly marginal already
  for (const int c : classes_)
    for (Index k = 0; k < parameters_.cols(); ++k)
      reported[rate(values, c, k)] =
          marginal_rate(values.link, values.intercept(rate(values, c, k)),
                        values.value[loading(c, k)] * std::sqrt(variance));
}

void Loadings::redraw(const Values& values, int c, Index k, double effect, Random& random,
                      Subject subject) const {
  if (subject[tests_[k]] == kMissing) return;
  const double predictor =
      values.intercept(rate(values, c, k)) + values.value[loading(c, k)] * effect;
  subject[tests_[k]] = draw_result(values.link, predictor, random);
}

void RandomEffect::attach(const Results& parts) {
  integrals_.assign(classes().back() + 1, Integral(parts));
}

void RandomEffect::forward(const Values& values, Scale scale, BlockRows factors) {
  for (const int c : classes()) {
    Integral& integral = integrals_[c];
    gather(values, c, 0, integral.intercepts, integral.slopes);
    integral.tabulate(values.link, rule_for(values, integral.slopes), scale);
    factors.col(c) = integral.integrate();
  }
}

void RandomEffect::forward(const PackedValues& values, int c, Pack* factors) {
  intercepts_.resize(tests().size()), slopes_.resize(tests().size());
  gather(values, c, 0, intercepts_, slopes_);
  integrals_[c].integrate(intercepts_, slopes_, rule_for(values, slopes_), factors);
}

void RandomEffect::backward(Values& values, Scale, BlockRows counts) {
  for (const int c : classes()) {
    Integral& integral = integrals_[c];
    integral.differentiate(counts_ = counts.col(c));
    for (Index k = 0; k < integral.slopes.size(); ++k) {
      values.d_intercept[rate(values, c, k)] += integral.d_intercepts[k];
      values.d_value[loading(c, k)] += integral.d_slopes[k];
    }
  }
  pull_back_spreads(values, 1);
}

void RandomEffect::simulate(const Values& values, int c, Random& random, Subject subject) const {
  if (!replaces_tests(c)) return;
  const double effect = random.normal();
  for (std::size_t k = 0; k < tests().size(); ++k) redraw(values, c, k, effect, random, subject);
}

double RandomEffect::expected_effect(int c, Index part) {
  if (!replaces_tests(c)) return 0;
  return (integrals_[c].products.lane_probabilities(part) * integrals_[c].nodes()).sum();
}

}  // namespace condlca
