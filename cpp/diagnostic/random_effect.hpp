// P(x | c) = integral over b ~ N(0, 1) of prod_j F(+-(a_cj + loading_cj * b))
// (Qu, Tan and Kutner 1996).
#pragma once

#include "diagnostic/block.hpp"
#include "diagnostic/integral.hpp"
#include "diagnostic/node_rules.hpp"

namespace condlca {

// Which tests load on an effect, and through which parameters.
class Loadings {
 public:
  // `parameters` has a row per class and a column per test; kMissing where a class has no effect.
  Loadings(Tests tests, Eigen::ArrayXXi parameters);

  const Tests& tests() const { return tests_; }
  bool replaces_tests(int c) const { return parameters_(c, 0) != kMissing; }
  const std::vector<int>& classes() const { return classes_; }
  int loading(int c, Index k) const { return parameters_(c, k); }
  Index rate(const auto& values, int c, Index k) const { return values.rate(c, tests_[k]); }

 protected:
  // These take the variance of all that the loadings multiply.
  template <Real R>
  void set_spreads(auto& values, R variance) const {
    const R weight = as<R>(attenuation(values.link)) * variance;
    for (const int c : classes_)
      for (Index k = 0; k < parameters_.cols(); ++k)
        values.spread[rate(values, c, k)] = sqrt(1 + weight * square(values.value[loading(c, k)]));
  }
  void report_rates(const Values& values, double variance, Vector& reported) const;

  // Passes the spreads' derivatives on to the loadings, and returns the one in `variance`.
  double pull_back_spreads(Values& values, double variance) const;

  // Of as many tests as `slopes` holds, from the `first`.
  void gather(const auto& values, int c, Index first, auto& intercepts, auto& slopes) const {
    for (Index k = 0; k < std::ssize(slopes); ++k) {
      intercepts[k] = values.intercept(rate(values, c, first + k));
      slopes[k] = values.value[loading(c, first + k)];
    }
  }

  void redraw(const Values& values, int c, Index k, double effect, Random& random,
              Subject subject) const;

 private:
  Tests tests_;
  Eigen::ArrayXXi parameters_;
  std::vector<int> classes_;
};

class RandomEffect : public Loadings {
 public:
  using Loadings::Loadings;

  void attach(const Results& parts);
  void prepare(Values& values) const { set_spreads(values, 1.); }
  void prepare(PackedValues& values) const { set_spreads(values, as<Pack>(1)); }
  void forward(const Values& values, Scale scale, BlockRows factors);
  void forward(const PackedValues& values, int c, Pack* factors);
  void backward(Values& values, Scale scale, BlockRows counts);
  void report(const Values& values, Vector& reported) const { report_rates(values, 1, reported); }
  void simulate(const Values& values, int c, Random& random, Subject subject) const;

  // These two follow `forward`.
  Integral& integral(int c) { return integrals_[c]; }
  double expected_effect(int c, Index part);

 private:
  const Rule& rule_for(const auto& values, const auto& slopes) {
    return rules_.choose(Steepness::of(values.link, slopes), values.precision,
                         96 * values.precision);
  }

  std::vector<Integral> integrals_;
  NodeRules rules_;
  Array counts_;
  Packs intercepts_, slopes_;
};

}  // namespace condlca
