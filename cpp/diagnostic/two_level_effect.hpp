// A random effect whose predictor is a_cj + loading_cj * (b + tau * t_occasion), with b and each t
// standard normal (Beath and Heller 2009). Given b, the occasions are independent.
#pragma once

#include "diagnostic/random_effect.hpp"

namespace condlca {

class TwoLevelEffect : public Loadings {
 public:
  // `tests` lists one occasion after another, and `sizes` says how many each has.
  TwoLevelEffect(Tests tests, Eigen::ArrayXXi loadings, std::vector<int> sizes, int tau);

  void attach(const Results& parts);
  void prepare(auto& values) const { set_spreads(values, 1 + square(values.value[tau_])); }
  void forward(const Values& values, Scale scale, BlockRows factors);
  void forward(const PackedValues& values, int c, Pack* factors);
  void backward(Values& values, Scale scale, BlockRows counts);
  void report(const Values& values, Vector& reported) const {
    report_rates(values, variance(values), reported);
  }
  void simulate(const Values& values, int c, Random& random, Subject subject) const;

  // Of b; follows `forward`.
  double expected_effect(int c, Index part);

 private:
  struct Occasion {
    int first, size;
    Integral integral;
    Packs intercepts{}, loadings{}, shifted{}, slopes{};
  };
  struct Outer {
    Products products;
    Array nodes;
  };

  double variance(const Values& values) const { return 1 + square(values.value[tau_]); }
  Array loadings_of(const Values& values, int c, const Occasion& occasion) const;
  const Rule& rule_for(Steepness steepness, double precision);

  // `steepness_in(occasion)` is that of its loadings.
  const Rule& outer_rule(double tau, double precision, auto steepness_in);

  // Calls visit(node of b) once the occasion's integral is tabulated there, unless skip(node).
  template <typename Skip, typename Visit>
  void for_each_node(const Values& values, int c, Occasion& occasion, Scale scale, Skip skip,
                     Visit visit);

  std::vector<Occasion> occasions_;
  std::vector<Outer> outers_;
  int tau_;
  NodeRules rules_;
  Array column_;
};

}  // namespace condlca
