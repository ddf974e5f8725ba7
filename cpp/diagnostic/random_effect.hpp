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
  Index rate(const Values& values, int c, Index k) const { return values.rate(c, tests_[k]); }

 protected:
  // These take the variance of all that the loadings multiply.
  void set_spreads(Values& values, double variance) const;
  void report_rates(const Values& values, double variance, Vector& reported) const;

  // Passes the spreads' derivatives on to the loadings, and returns the one in `variance`.
  double pull_back_spreads(Values& values, double variance) const;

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
  void prepare(Values& values) const { set_spreads(values, 1); }
  void forward(const Values& values, Scale scale, BlockRows factors);
  void backward(Values& values, Scale scale, BlockRows counts);
  void report(const Values& values, Vector& reported) const { report_rates(values, 1, reported); }
  void simulate(const Values& values, int c, Random& random, Subject subject) const;

  // These two follow `forward`.
  Integral& integral(int c) { return integrals_[c]; }
  double expected_effect(int c, Index part);

 private:
  std::vector<Integral> integrals_;
  NodeRules rules_;
  Array counts_;
};

}  // namespace condlca
