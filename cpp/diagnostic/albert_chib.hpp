// The step of Albert and Chib (1993) for one random effect. Each result is the sign of
// z ~ N(intercept + loading * b, 1). With b drawn given the class and then z given b, a loading and
// the intercepts beside it are a normal regression.
#pragma once

#include "diagnostic/density.hpp"

namespace condlca {

class AlbertChib {
 public:
  AlbertChib(const Density& density, std::size_t block);

  void mark_moved(std::vector<bool>& moved) const;

  // Follows a random allocation of subjects to classes, and writes new values into `next`.
  void draw(Density& density, Random& random, Array& next);

 private:
  struct Cell {
    int c;
    Index position, rate;
    double n = 0, b = 0, bb = 0, z = 0, zb = 0;  // sums over its subjects
  };
  struct Regression {
    int loading;
    std::vector<Cell> cells;
  };

  void sum_latents(const Integral& integral, Cell& cell, Random& random);
  void regress(const Density& density, const Regression& regression, Random& random,
               Array& next) const;

  std::size_t block_;
  std::vector<Regression> regressions_;
  Array counts_, latents_, effects_, signs_;
};

}  // namespace condlca
