#include "diagnostic/gibbs.hpp"

#include <algorithm>

namespace condlca {

GibbsSweep::GibbsSweep(const Density& density)
    : density_(density), conjugate_(density.values.value.size()) {
  const Values& values = density_.values;
  const Likelihood& likelihood = density_.likelihood;
  const Shares& shares = likelihood.shares();
  std::fill_n(conjugate_.begin(), values.rates(), true);
  for (Index group = 0; group < shares.groups() && !shares.regressed(); ++group)
    for (int c = 1; c < values.classes; ++c) conjugate_[shares.parameter(values, group, c)] = true;

  for (std::size_t b = 0; b < likelihood.blocks().size(); ++b) {
    std::visit(
        [&](const auto& block) {
          for (const int c : block.classes())
            for (const int test : block.tests()) conjugate_[values.rate(c, test)] = false;
        },
        likelihood.blocks()[b]);
    if (std::holds_alternative<RandomEffect>(likelihood.blocks()[b]))
      effects_.emplace_back(density_, b);
  }
  std::vector<bool> moved = conjugate_;
  for (const AlbertChib& effect : effects_) effect.mark_moved(moved);
  moves_everything_ =
      std::ranges::all_of(density_.free_parameters(), [&](int k) { return moved[k]; });
  if (!effects_.empty())
    cost_ += likelihood.patterns().counts.sum() / (likelihood.patterns().size() + 30.);
}

void GibbsSweep::draw_probability(Index k, double positives, double negatives, Random& random) {
  const Prior& prior = density_.parameter(k).prior;
  if (!conjugate_[k] || prior.kind == Prior::Kind::fixed) return;
  const bool is_beta = prior.kind == Prior::Kind::beta;
  const double hits = random.gamma(positives + (is_beta ? prior.a : 0.3));
  const double misses = random.gamma(negatives + (is_beta ? prior.b : 0.3));
  const double p = hits / (hits + misses), value = normal_quantile(p, misses / (hits + misses));
  // A normal prior on the intercept, over the Beta(0.3, 0.3) that proposed it.
  const auto log_ratio = [&](double at) {
    const auto [below, above, density] = normal_tails(at);
    return -square((at - prior.a) / prior.b) / 2 + at * at / 2 + 0.7 * std::log(below * above);
  };
  const bool accepted = is_beta
                            ? prior.lower <= p && p <= prior.upper
                            : std::log(random.uniform()) < log_ratio(value) - log_ratio(next_[k]);
  if (accepted && std::isfinite(value)) next_[k] = value;
}

void GibbsSweep::operator()(Vector& point, Random& random) {
  const Values& values = density_.values;
  Likelihood& likelihood = density_.likelihood;
  density_.move_to(point);
  likelihood.forward(values, true, &random);
  next_ = values.value;

  likelihood.for_each_plain_rate(values, [&](Index rate, double positives, double negatives) {
    draw_probability(rate, positives, negatives, random);
  });
  const Table& counts = likelihood.class_counts();
  for (Index group = 0; group < counts.rows() && !likelihood.shares().regressed(); ++group)
    for (int c = 1; c < values.classes; ++c)
      draw_probability(likelihood.shares().parameter(values, group, c), counts(group, c),
                       counts.row(group).head(c).sum(), random);
  for (AlbertChib& effect : effects_) effect.draw(density_, random, next_);

  // Given the draws above, the updates are independent and reversible, so a point outside the
  // labels' order can be refused as a whole.
  density_.point_of(next_, moved_ = point);
  if (!moved_.allFinite()) return;
  density_.move_to(moved_);
  if (density_.in_order()) point = moved_;
}

}  // namespace condlca
