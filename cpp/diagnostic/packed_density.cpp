#include "diagnostic/packed_density.hpp"

#include <algorithm>
#include <numeric>

#include "diagnostic/density.hpp"

namespace condlca {
namespace {

constexpr int kMostTests = 64;         // products of more would often underflow
constexpr double kMostPrecision = 15;  // of a float
constexpr double kMostSubjects = 2e5;  // each of whom adds a rounding error of up to 1e-7
constexpr double kNarrowestPrior = 1e-3;

// A pack shares the quadrature rule of its steepest point, so like is packed with like.
std::vector<Index> by_steepness(const Density& density, const Table& points) {
  Array steepness = Array::Zero(points.cols());
  for (Index i = 0; i < density.size(); ++i) {
    const Domain domain = density.parameter(density.free_parameters()[i]).domain;
    if (domain == Domain::loading) steepness += (2 * points.row(i).abs()).exp().transpose();
    if (domain == Domain::positive) steepness += (2 * points.row(i)).exp().transpose();
  }
  std::vector<Index> order(points.cols());
  std::iota(order.begin(), order.end(), 0);
  if (steepness.any()) std::ranges::sort(order, {}, [&](Index i) { return steepness[i]; });
  return order;
}

}  // namespace

bool PackedDensity::suits(const Density& density) {
  double subjects = density.likelihood.patterns().counts.sum();
  for (const int k : density.free_parameters()) {
    const auto& [kind, a, b, lower, upper] = density.parameter(k).prior;
    const bool has_scale = kind == Prior::Kind::normal || kind == Prior::Kind::student;
    if ((has_scale ? b : upper - lower) < kNarrowestPrior) return false;
    subjects += kind == Prior::Kind::beta ? a + b : kind == Prior::Kind::student ? a : 0;
  }
  const Values& values = density.values;
  return values.link == Link::probit && values.tests <= kMostTests &&
         values.precision <= kMostPrecision && subjects <= kMostSubjects &&
         density.likelihood.packable();
}

PackedDensity::PackedDensity(const Density& density) : points_(density.size()) {
  const Values& values = density.values;
  values_ = {values.link, values.classes, values.tests, values.precision};
  for (const double fixed : values.value) values_.value.push_back(as<Pack>(fixed));
  values_.below = values_.above = values_.value;
  values_.spread.assign(values.rates(), as<Pack>(1));
}

WidePack PackedDensity::evaluate_pack(Density& density) {
  const std::vector<int>& free = density.free_parameters();
  Pack prior{}, rarest = as<Pack>(1);
  for (std::size_t i = 0; i < free.size(); ++i) {
    const auto mapped = density.parameter(free[i]).map(points_[i]);
    values_.value[free[i]] = mapped.value, prior += mapped.log_volume;
  }
  for (std::size_t k = 0; k < values_.value.size(); ++k) {
    const Parameter& parameter = density.parameter(k);
    if (parameter.domain != Domain::probability) continue;
    const auto [below, above, height] = normal_tails(values_.value[k]);
    values_.below[k] = below, values_.above[k] = above;
    if (parameter.prior.kind == Prior::Kind::beta) rarest = min(rarest, below * above);
  }
  density.likelihood.prepare(values_);
  for (const int k : free) prior += density.parameter(k).log_prior<Pack>(values_, k);

  prior = rarest > kLeastPackedProbability ? prior : as<Pack>(std::nan(""));
  const WidePack total = widen(prior) + density.likelihood.forward(values_);
  return (widen(density.labelling().least_margin(values_)) >= 0).select(total, -kInfinity);
}

void PackedDensity::evaluate(Density& density, const Table& points,
                             Eigen::Ref<Array> log_densities) {
  std::vector<Index> order = by_steepness(density, points);
  while (order.size() % kPackSize != 0) order.push_back(order.back());
  for (const Index* chosen = order.data(); chosen < order.data() + order.size();
       chosen += kPackSize) {
    check_interrupt();
    for (Index row = 0; row < points.rows(); ++row)
      for (int i = 0; i < kPackSize; ++i) points_[row][i] = points(row, chosen[i]);
    const WidePack totals = evaluate_pack(density);
    for (int i = 0; i < kPackSize; ++i) log_densities[chosen[i]] = totals[i];
  }
}

}  // namespace condlca
