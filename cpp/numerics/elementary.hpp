// Branch-free scalar functions that inline into `omp simd` loops, where a call would stop
// vectorisation and a separate Eigen pass would cost a trip through memory.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "numerics/types.hpp"

namespace condlca {

// Coefficients from the highest power down. Even and odd powers are summed apart, which halves the
// chain of operations that wait for each other.
template <std::size_t N>
[[gnu::always_inline]] inline double polynomial(const std::array<double, N>& c, double x) {
  const double squared = x * x;
  double sums[2] = {c[0], c[1]};
#pragma GCC unroll 16
  for (std::size_t k = 2; k < N; ++k) sums[k % 2] = sums[k % 2] * squared + c[k];
  return sums[N % 2] * x + sums[1 - N % 2];
}

// exp(x) for x <= 709; zero where the result would be subnormal.
[[gnu::always_inline]] inline double inline_exp(double x) {
  constexpr double kRound = 0x1.8p52;  // adding it leaves the nearest integer in the low bits
  constexpr std::array kTaylor{
      1. / 479001600, 1. / 39916800, 1. / 3628800, 1. / 362880, 1. / 40320, 1. / 5040, 1. / 720,
      1. / 120,       1. / 24,       1. / 6,       0.5,         1.,         1.};
  const double shifted = x * std::numbers::log2e + kRound, n = shifted - kRound;
  const double rest = x - n * 0x1.62e42feep-1 - n * 0x1.a39ef35793c76p-33;
  const double power = std::bit_cast<double>((std::bit_cast<std::uint64_t>(shifted) + 1023) << 52);
  return x < -708 ? 0 : polynomial(kTaylor, rest) * power;
}

// log(x) for a positive, normal, finite x.
[[gnu::always_inline]] inline double inline_log(double x) {
  constexpr std::array kAtanh{2. / 19, 2. / 17, 2. / 15, 2. / 13, 2. / 11,
                              2. / 9,  2. / 7,  2. / 5,  2. / 3,  2.};
  constexpr auto kOne = std::bit_cast<std::uint64_t>(1.0);
  constexpr auto kRootHalf = std::bit_cast<std::uint64_t>(std::numbers::sqrt2 / 2);
  const auto bits = std::bit_cast<std::uint64_t>(x), biased = (bits + kOne - kRootHalf) >> 52;
  const double mantissa = std::bit_cast<double>(bits + kOne - (biased << 52));
  const double exponent = std::bit_cast<double>(biased | 0x4330000000000000) - (0x1p52 + 1023);
  const double ratio = (mantissa - 1) / (mantissa + 1);
  return exponent * std::numbers::ln2 + ratio * polynomial(kAtanh, ratio * ratio);
}

// A distribution function at one point. Both tails keep their relative accuracy.
struct Tails {
  double below, above, density;
};

[[gnu::always_inline]] inline Tails logistic_tails(double x) {
  const double odds = inline_exp(-std::abs(x)), large = 1 / (1 + odds), small = odds * large;
  return {x < 0 ? small : large, x < 0 ? large : small, small * large};
}

// log(1 + exp(x))
[[gnu::always_inline]] inline double softplus(double x) {
  const double odds = inline_exp(-std::abs(x));
  return (x > 0 ? x : 0) + (odds < 1e-8 ? odds : inline_log(1 + odds));
}

template <typename Values>
double log_sum_exp(const Eigen::DenseBase<Values>& values) {
  const double top = values.maxCoeff();
  return std::isfinite(top) ? top + std::log((values.derived().array() - top).exp().sum()) : top;
}

}  // namespace condlca
