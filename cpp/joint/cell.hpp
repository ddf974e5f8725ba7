// The log density f of one cell, or of many that share a mean mu, with its derivatives in mu.
#pragma once

#include "joint/parameters.hpp"

namespace condlca::joint {

// What the parameters make of one mean. Nothing else about a cell needs exp or log.
struct Site {
  double mu, h, chance, softplus, precision;
};

struct Counts {
  double detected, log, observed, log_squared;
};

// Coefficients of f, f' and f''.
struct Blend {
  double value, slope, bend;
};

struct CellGradient {
  double mu, eta0, eta1, log_tau, xi;
};

// Inlined into vector loops, which keep only the terms that they use.
class Cell {
 public:
  struct Shape {
    explicit Shape(const Parameters& p)
        : eta0(p.eta0), eta1(p.eta1), log_tau(p.log_tau), xi(p.xi) {}
    double eta0, eta1, log_tau, xi;
  };

  [[gnu::always_inline]] Cell(const Shape& p, const Site& at, const Counts& n)
      : eta1_(p.eta1), xi_(p.xi), mu_(at.mu), h_(at.h), detected_(n.detected) {
    // Detection, and its derivatives in the log odds.
    d0_ = n.detected * (p.eta0 + p.eta1 * at.h) - n.observed * at.softplus;
    d1_ = n.detected - n.observed * at.chance;
    d2_ = -n.observed * at.chance * (1 - at.chance);
    d3_ = d2_ * (1 - 2 * at.chance);
    // The normal exponent, and its derivatives in mu.
    const double residual = n.log - n.detected * mu_;
    const double squares = n.log_squared - mu_ * (n.log + residual);
    g0_ = -0.5 * at.precision * squares;
    g1_ = at.precision * (residual + xi_ * squares);
    g2_ = -at.precision * (n.detected + xi_ * (4 * residual + 2 * xi_ * squares));
    g3_ = at.precision * xi_ * (6 * n.detected + xi_ * (12 * residual + 4 * xi_ * squares));
    log_sd_ = p.log_tau + xi_ * mu_;
  }

  [[gnu::always_inline]] double value() const { return d0_ + g0_ - detected_ * log_sd_; }
  [[gnu::always_inline]] double slope() const { return eta1_ * d1_ + g1_ - detected_ * xi_; }
  [[gnu::always_inline]] double bend() const { return eta1_ * eta1_ * d2_ + g2_; }
  [[gnu::always_inline]] double blended(const Blend& c) const {
    return c.value * value() + c.slope * slope() + c.bend * bend();
  }

  [[gnu::always_inline]] CellGradient gradient(const Blend& c) const {
    const double odds = c.value * d1_ + eta1_ * (c.slope * d2_ + eta1_ * c.bend * d3_);
    const double scale = -2 * (c.value * g0_ + c.slope * g1_ + c.bend * g2_) - c.value * detected_;
    return {.mu = eta1_ * odds + c.value * (g1_ - detected_ * xi_) + c.slope * g2_ + c.bend * g3_,
            .eta0 = odds,
            .eta1 = odds * h_ + c.slope * d1_ + 2 * eta1_ * c.bend * d2_,
            .log_tau = scale,
            .xi = scale * mu_ - c.slope * (2 * g0_ + detected_) - 4 * c.bend * g1_};
  }

 private:
  double eta1_, xi_, mu_, h_, detected_, log_sd_, d0_, d1_, d2_, d3_, g0_, g1_, g2_, g3_;
};

}  // namespace condlca::joint
