#include "numerics/truncated_normal.hpp"

#include <algorithm>
#include <vector>

#include "numerics/normal.hpp"

namespace condlca {
namespace {

// Upright strips of equal area cover the normal density, with one more for each tail. A draw picks
// one of the strips beyond the threshold, and nearly always lands under the density without
// evaluating it. That is faster than vectorised inversion.
constexpr double kArea = 1. / 1024;
constexpr double kCellsPerUnit = 512;   // of the look-up from a threshold to its first strip
constexpr double kLastThreshold = 2.6;  // beyond it too few strips are left
constexpr double kFirstThreshold = -4;  // within the left tail's strip, like all below it

double tabled(double threshold) {
  return threshold < kFirstThreshold  ? kFirstThreshold
         : threshold < kLastThreshold ? threshold
                                      : kLastThreshold;
}

struct Strip {
  double inner;    // the edge nearer zero
  double sure;     // the fraction of the strip that is wholly under the density; 0 for a tail
  double stretch;  // its signed width over `sure`
};

struct Strips {
  std::vector<Strip> strips;
  std::vector<std::uint16_t> first;

  Strips() {
    double edge = 0;
    for (; normal_tails(edge).above > kArea; edge += kArea / normal_tails(edge).density) {
      const double width = kArea / normal_tails(edge).density;
      const double sure = normal_tails(edge + width).density / normal_tails(edge).density;
      strips.push_back({edge, sure, width / sure});
    }
    strips.push_back({edge, 0, 0});
    std::vector<Strip> left(strips.rbegin(), strips.rend());
    for (Strip& strip : left) strip.inner *= -1, strip.stretch *= -1;
    strips.insert(strips.begin(), left.begin(), left.end());

    const auto right_edge = [&](std::size_t k) { return strips[k + (k >= left.size())].inner; };
    for (std::uint16_t k = 0;
         first.size() < (kLastThreshold - kFirstThreshold) * kCellsPerUnit + 1;) {
      while (right_edge(k) < kFirstThreshold + first.size() / kCellsPerUnit) ++k;
      first.push_back(k);
    }
  }
};

// How far a standard normal draw exceeds a high threshold, given that it does (Marsaglia 1964).
double excess_over(double threshold, Random& random) {
  while (true) {
    const double excess = -std::log(random.uniform()) / threshold;
    if (!(-2 * std::log(random.uniform()) < square(excess))) return excess;
  }
}

// The part of a strip that the density may not reach. Minus infinity if the draw misses it.
double doubtful_draw(const Strip& strip, double height, Random& random) {
  const double depth = std::abs(strip.inner);
  if (strip.sure == 0) {
    if (height * kArea > normal_tails(depth).above) return -kInfinity;
    return std::copysign(depth + excess_over(depth, random), strip.inner);
  }
  const double x = strip.inner + strip.stretch * strip.sure * random.uniform();
  return height < std::exp((depth * depth - x * x) / 2) ? x : -kInfinity;
}

struct Attempt {
  const Strip& strip;
  double height;

  // One product gives the strip in its whole part and the height in its fraction.
  static Attempt of(const Strips& table, double threshold, std::uint64_t bits) {
    const std::uint64_t first =
        table.first[static_cast<int>((threshold - kFirstThreshold) * kCellsPerUnit)];
    const std::uint64_t scaled = (bits >> 11) * (table.strips.size() - first);
    return {table.strips[first + (scaled >> 53)],
            static_cast<std::int64_t>(scaled & ((1ull << 53) - 1)) * 0x1p-53};
  }
  bool sure() const { return height < strip.sure; }
  double place() const { return strip.inner + height * strip.stretch; }
};

// The whole method, for the draws that the first attempt did not settle.
double careful_draw(const Strips& table, double mean, std::uint64_t bits, Random& random) {
  if (!(-mean < kLastThreshold)) return excess_over(-mean, random);
  for (;; bits = random.bits()) {
    const Attempt attempt = Attempt::of(table, tabled(-mean), bits);
    const double x =
        attempt.sure() ? attempt.place() : doubtful_draw(attempt.strip, attempt.height, random);
    if (x > -mean) return mean + x;
  }
}

}  // namespace

// First attempts run without a branch, so that the processor never has to back out of a guess.
void truncated_normal(Eigen::Ref<Array> means, Random& random) {
  static const Strips table;
  constexpr Index kChunk = 512;
  std::uint64_t bits[kChunk];
  double draws[kChunk];
  for (Index begin = 0; begin < means.size(); begin += kChunk) {
    const int size = std::min(kChunk, means.size() - begin);
    double* const mean = means.data() + begin;
    for (int i = 0; i < size; ++i) bits[i] = random.bits();
#pragma omp simd
    for (int i = 0; i < size; ++i) draws[i] = tabled(-mean[i]);
    for (int i = 0; i < size; ++i) {
      const Attempt attempt = Attempt::of(table, draws[i], bits[i]);
      const bool settled = attempt.sure() & (draws[i] < kLastThreshold);
      draws[i] = settled * (mean[i] + attempt.place());
    }
    for (int i = 0; i < size; ++i)
      mean[i] = draws[i] > 0 ? draws[i] : careful_draw(table, mean[i], bits[i], random);
  }
}

}  // namespace condlca
