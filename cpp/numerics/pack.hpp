// One number at each of several points, in single precision and one vector register. Arithmetic,
// comparisons and `?:` act on each point apart, so a formula written for a `Real` serves both a
// double and a Pack.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <vector>

#include "numerics/types.hpp"

namespace condlca {

#if defined(__AVX512F__)
inline constexpr int kPackSize = 16;
#elif defined(__AVX__)
inline constexpr int kPackSize = 8;
#else
inline constexpr int kPackSize = 4;
#endif

typedef float Pack __attribute__((vector_size(4 * kPackSize)));
typedef std::int32_t PackBits __attribute__((vector_size(4 * kPackSize)));  // and comparisons
using Packs = std::vector<Pack>;

template <typename T>
concept Real = std::same_as<T, double> || std::same_as<T, Pack>;

// The same number at every point.
template <Real R>
[[gnu::always_inline]] inline R as(double number) {
  if constexpr (std::same_as<R, Pack>)
    return static_cast<float>(number) - Pack{};
  else
    return number;
}

// The one of two constants that suits the precision of R.
template <Real R>
constexpr auto by_precision(auto for_double, auto for_pack) {
  if constexpr (std::same_as<R, Pack>)
    return for_pack;
  else
    return for_double;
}

using std::abs, std::max, std::min, std::sqrt;

[[gnu::always_inline]] inline Pack min(Pack a, Pack b) { return a < b ? a : b; }
[[gnu::always_inline]] inline Pack max(Pack a, Pack b) { return a > b ? a : b; }
[[gnu::always_inline]] inline Pack square(Pack x) { return x * x; }

[[gnu::always_inline]] inline Pack abs(Pack x) {
  return std::bit_cast<Pack>(std::bit_cast<PackBits>(x) & 0x7fffffff);
}

[[gnu::always_inline]] inline Pack sqrt(Pack x) {
  Pack roots;
#pragma omp simd
  for (int i = 0; i < kPackSize; ++i) roots[i] = std::sqrt(x[i]);
  return roots;
}

// The same width in double precision, for sums that must not lose small terms.
using WidePack = Eigen::Array<double, kPackSize, 1>;

[[gnu::always_inline]] inline WidePack widen(Pack x) {
  WidePack wide;
#pragma omp simd
  for (int i = 0; i < kPackSize; ++i) wide[i] = x[i];
  return wide;
}

[[gnu::always_inline]] inline Pack narrow(const WidePack& wide) {
  Pack x;
#pragma omp simd
  for (int i = 0; i < kPackSize; ++i) x[i] = static_cast<float>(wide[i]);
  return x;
}

// These two touch no more than `room` numbers.
[[gnu::always_inline]] inline WidePack load(const double* from, Index room) {
  if (room >= kPackSize) return WidePack::Map(from);
  WidePack wide = WidePack::Constant(*from);
  std::copy_n(from, room, wide.data());
  return wide;
}

[[gnu::always_inline]] inline void store(const WidePack& wide, double* to, Index room) {
  if (room >= kPackSize)
    WidePack::Map(to) = wide;
  else
    std::copy_n(wide.data(), room, to);
}

}  // namespace condlca
