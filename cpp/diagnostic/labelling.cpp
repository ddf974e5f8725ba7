#include "diagnostic/labelling.hpp"

#include <algorithm>

namespace condlca {
namespace {

constexpr double kBarrierWidth = 0.01;

auto sum_of(const auto& values, const std::vector<int>& chosen) {
  std::remove_cvref_t<decltype(values[0])> sum{};
  for (const int k : chosen) sum += values[k];
  return sum;
}

}  // namespace

double Labelling::keep_in_order(Values& values, double strength) const {
  double total = 0;
  const auto slope_at = [&](double gap) {
    if (!(gap > 0)) total = -kInfinity;
    if (!(gap > 0 && gap < kBarrierWidth)) return 0.;
    total += strength * (std::log(gap / kBarrierWidth) - gap / kBarrierWidth + 1);
    return strength * (1 / gap - 1 / kBarrierWidth);
  };
  const auto in_class = [&](Array& each, int c) {
    return each.segment(values.rate(c, 0), values.tests);
  };
  for (int c = 1; c < values.classes && !exchangeable; ++c) {
    const double gap = in_class(values.below, c).mean() - in_class(values.below, c - 1).mean();
    if (const double slope = slope_at(gap) / values.tests; slope != 0) {
      in_class(values.d_value, c) += slope * in_class(values.density, c);
      in_class(values.d_value, c - 1) -= slope * in_class(values.density, c - 1);
    }
  }
  for (const auto& [loadings, symmetric] : signs) {
    if (symmetric) continue;
    const double slope = slope_at(sum_of(values.value, loadings));
    for (const int k : loadings) values.d_value[k] += slope;
  }
  return total;
}

Pack Labelling::least_margin(const PackedValues& values) const {
  Pack least = as<Pack>(1);
  for (const Sign& sign : signs) least = min(least, sum_of(values.value, sign.loadings));
  for (int c = 1; c < values.classes; ++c) {
    Pack gap{};
    for (int j = 0; j < values.tests; ++j)
      gap += values.below[values.rate(c, j)] - values.below[values.rate(c - 1, j)];
    least = min(least, gap);
  }
  return least;
}

bool Labelling::relabel(const Values& values, const Shares& shares, const double* rates,
                        Array& relabelled) const {
  bool changed = false;
  relabelled = values.value;
  for (const auto& [loadings, symmetric] : signs) {
    if (!symmetric || sum_of(values.value, loadings) >= 0) continue;
    for (const int k : loadings) relabelled[k] = -values.value[k];
    changed = true;
  }
  const auto before = [&](int c, int d) {
    return Array::Map(rates + values.rate(c, 0), values.tests).sum() <
           Array::Map(rates + values.rate(d, 0), values.tests).sum();
  };
  bool ordered = true;
  for (int c = 1; c < values.classes && exchangeable; ++c) ordered &= !before(c, c - 1);
  if (ordered) return changed;

  std::vector<int> order = first_tests(values.classes);
  std::stable_sort(order.begin(), order.end(), before);
  renumber(values, shares, order, relabelled);
  return true;
}

void Labelling::renumber(const Values& values, const Shares& shares, const std::vector<int>& order,
                         Array& relabelled) const {
  const Array unordered = relabelled;
  for (Index row = 0; row < per_class.rows(); ++row)
    for (int c = 0; c < values.classes; ++c)
      relabelled[per_class(row, c)] = unordered[per_class(row, order[c])];
  shares.renumber(values, order, relabelled);
}

}  // namespace condlca
