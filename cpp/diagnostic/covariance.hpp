// P(x | c) = prod_j p(x_j) * (1 + sum_pairs +-cov / (p(x_a) p(x_b))), with + where the pair agrees
// (Vacek 1985; Dendukuri and Joseph 2001). The block is the second factor, in one class.
//
// Each pair's parameter is its place within the range that the pair's two rates allow. Pairs that
// overlap allow less together than each alone, so the vector of covariances is then drawn in along
// its own direction, which maps the box of ranges onto the set where no cell is negative.
#pragma once

#include "diagnostic/block.hpp"

namespace condlca {

class Covariance {
 public:
  struct Pair {
    int a, b;  // positions in `tests`
    int parameter;
    bool positive;
  };

  // `cells` are the results on `tests` whose probabilities must stay non-negative, beyond those of
  // single pairs. If `absolute`, parameters are the covariances themselves, and are only checked.
  Covariance(Tests tests, int in_class, std::vector<Pair> pairs, Results cells, bool absolute);

  const Tests& tests() const { return tests_; }
  std::array<int, 1> classes() const { return {class_}; }
  bool replaces_tests(int) const { return false; }
  void attach(const Results& parts) { parts_ = parts; }
  void prepare(Values& values);
  void forward(const Values& values, Scale scale, BlockRows factors) const;
  void prepare(PackedValues& values);
  void forward(const PackedValues& values, int c, Pack* factors) const;
  void backward(Values& values, Scale scale, BlockRows counts);
  void report(const Values& values, Vector& reported) const;
  void simulate(const Values& values, int c, Random& random, Subject subject) const;

 private:
  // A bound is the product of two chances: of result `x` on a, and of `y` on b.
  struct Bound {
    int x, y;
  };
  struct Worst {
    Index cell;
    double strain;
  };

  double size_of(const Pair& pair, Bound bound) const {
    return chance_(bound.x, pair.a) * chance_(bound.y, pair.b);
  }
  Bound tighter(const Pair& pair, Bound first, Bound second) const;

  // The sum over pairs for one cell, before drawing in, and the derivatives of `weight` times it.
  template <typename Cell>
  double correction(const Cell& cell) const;
  template <typename Cell>
  void pull_back(const Cell& cell, double weight);
  Worst most_strained(const Results& cells) const;
  Pack packed_correction(const Results& cells, Index row) const;

  Tests tests_;
  int class_;
  std::vector<Pair> pairs_;
  Results parts_, joint_cells_, pair_cells_;
  bool absolute_;

  Eigen::Array2Xd chance_, d_log_chance_;  // of each result (row) on each test
  std::vector<Bound> lowest_, highest_;
  Array unshrunk_, d_unshrunk_;
  Worst alone_{}, together_{};
  double shrinkage_ = 1;

  Packs terms_;  // what each pair adds to the sum, for each of its four cells
  Pack packed_shrinkage_{};
};

}  // namespace condlca
