#include "inference/sampler.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

namespace condlca {
namespace {

constexpr int kLeastChains = 4;
constexpr Index kChunk = 128;
constexpr std::size_t kMostBySplitting = 10, kMostComponents = 40, kSeedsPerRound = 2;
constexpr double kSeedWeight = 0.015, kFadePerRound = 0.8;
constexpr double kGuardShare = 0.06, kGoodEfficiency = 0.45;
constexpr int kMostLearntSize = 48;  // with more coordinates, too few draws fall in any component
constexpr std::size_t kMostStickingPoints = 400;  // per chain

// Importance weights with those above `ceiling` cut down to it, scaled to sum to their effective
// number. The cut keeps one lucky draw from dragging the whole fit after it.
Array tamed(const Array& log_weights, double ceiling) {
  if (!std::isfinite(ceiling)) return Array::Zero(log_weights.size());
  const Array weights = (log_weights - ceiling).min(0.).max(-100.).exp();
  return weights * (weights.sum() / weights.square().sum());
}

// Evens out the weights, since a light component that is proposed too seldom holds a chain long.
void flatten(std::vector<Mixture::Component>& components, double power, double sum) {
  double total = 0;
  for (auto& component : components) total += component.weight = std::pow(component.weight, power);
  for (auto& component : components) component.weight *= sum / total;
}

}  // namespace

Sampler::Sampler(const LogDensity& density, const Sweep* sweep,
                 std::vector<Mixture::Component> modes, int chains, bool rugged, std::uint64_t seed)
    : density_(density.clone()),
      sweeps_(sweep != nullptr),
      rugged_(rugged),
      knee_((rugged ? 0.6 : 1.2) + 0.3 * std::log(density.size() + 4.)),
      reported_chains_(chains),
      seed_(seed),
      root_(modes[0].root),
      stuck_at_(chains) {
  // Chains start apart in the modes that could matter, so R-hat tells if they never meet.
  const auto rivals = std::ranges::count_if(
      modes, [&](const auto& mode) { return mode.weight > 0.005 * modes[0].weight; });
  for (int k = 0; k < std::max(chains, kLeastChains); ++k)
    chains_.emplace_back(density, sweep, modes[k % rivals].centre, Random(seed_, streams_++));
  if (root_.cols() < density.size()) return;

  flatten(modes, 0.25, 1);
  proposal_ = fitted_ = Mixture(modes, knee_);
  guards_ = std::move(modes);
  flatten(guards_, 1, rugged ? kGuardShare : kGuardShare / 2);
  for (auto& guard : guards_) guard.root *= 1 + 1.5 / std::sqrt(density.size());
}

Sampler::Sample Sampler::run_pilot(int moves) {
  const Index count = moves * chains_.size();
  Sample pilot{Table(density_->size(), count), Array::Constant(count, 0.5)};
  parallel_for(chains_.size(), [&](Index k, int) {
    Chain& chain = chains_[k];
    chain.tally = {};
    chain.forget_proposals(), chain.restart_adaptation();
    for (int move = 0; move < moves; ++move) {
      chain.move_locally(root_, true);
      pilot.points.col(k * moves + move) = chain.point();
      chain.jump(proposal_, proposal_.empty() ? 0 : 6);
    }
  });
  return pilot;
}

// Weighted towards the density raised to `power`.
Sampler::Sample Sampler::weigh_proposals(Index count, double power) {
  const Index chunks = (count + kChunk - 1) / kChunk;
  Table points(density_->size(), chunks * kChunk);
  Array log_weights(points.cols());
  parallel_for(*density_, chunks, [&](Index chunk, LogDensity& density) {
    Random random(seed_, streams_ + chunk);
    Table drawn(density.size(), kChunk);
    proposal_.draw(random, drawn);
    points.middleCols(chunk * kChunk, kChunk) = drawn;
    const Array log_proposals = proposal_.log_density(drawn);
    Vector point;
    for (Index i = 0; i < kChunk; ++i) {
      check_interrupt();
      const double log_weight =
          power * density.evaluate_if_canonical(point = drawn.col(i)) - log_proposals[i];
      log_weights[chunk * kChunk + i] = std::isfinite(log_weight) ? log_weight : -kInfinity;
    }
  });
  streams_ += chunks;

  std::vector<Index> heaviest(points.cols());
  std::iota(heaviest.begin(), heaviest.end(), 0);
  const Index cut = 4 + static_cast<Index>(0.15 * std::sqrt(points.cols()));
  std::ranges::partial_sort(heaviest, heaviest.begin() + cut + 1, std::greater(),
                            [&](Index i) { return log_weights[i]; });
  const double ceiling = log_weights[heaviest[cut]];
  heaviest.resize(std::isfinite(ceiling) ? kSeedsPerRound : 0);
  neglected_ = points(Eigen::all, heaviest);
  return {std::move(points), tamed(log_weights, ceiling)};
}

Sampler::Sample Sampler::sticking_points() {
  std::vector<Vector> points;
  for (auto& some : stuck_at_)
    std::ranges::move(std::exchange(some, {}), std::back_inserter(points));
  Sample sample{Table(density_->size(), points.size()), Array::Constant(points.size(), 0.5)};
  for (std::size_t i = 0; i < points.size(); ++i) sample.points.col(i) = points[i];
  return sample;
}

// Light points are thinned at random, which keeps the expected weights.
void Sampler::add_to_pool(const Sample& sample, double fade) {
  constexpr double kLightest = 0.5;
  Random random(seed_, streams_++);
  pool_.weights *= fade;
  const auto survivors = [&](const Array& weights) {
    std::vector<Index> kept;
    for (Index i = 0; i < weights.size(); ++i)
      if (weights[i] > kLightest * random.uniform()) kept.push_back(i);
    return kept;
  };
  const std::vector<Index> old = survivors(pool_.weights), added = survivors(sample.weights);
  Sample pool{Table(density_->size(), old.size() + added.size()), Array(old.size() + added.size())};
  if (!old.empty()) pool.points.leftCols(old.size()) = pool_.points(Eigen::all, old);
  pool.points.rightCols(added.size()) = sample.points(Eigen::all, added);
  pool.weights.head(old.size()) = pool_.weights(old).max(kLightest);
  pool.weights.tail(added.size()) = sample.weights(added).max(kLightest);
  pool_ = std::move(pool);
}

void Sampler::refit(bool may_grow, const Table& seeds) {
  if (pool_.weights.size() == 0) return;
  fitted_ = fitted_.refitted(pool_.points, pool_.weights, may_grow ? kMostBySplitting : 0);
  for (int step = 0; may_grow && step < 2; ++step)
    fitted_ = fitted_.refitted(pool_.points, pool_.weights, 0);
  root_ = fitted_.typical_root();
  if (may_grow && fitted_.components().size() < kMostComponents)
    fitted_ = fitted_.extended(seeds, kSeedWeight);
  auto components = fitted_.components();
  flatten(components, rugged_ ? 0.6 : 0.8, 1);
  components.insert(components.end(), guards_.begin(), guards_.end());
  proposal_ = Mixture(std::move(components), knee_);
}

// Each draw should be nearly independent of the last. Jumps do that if they are accepted often
// enough for their cost, and local moves are then kept for where they are not.
void Sampler::plan_moves() {
  Chain::Tally total;
  for (const Chain& chain : chains_) total += chain.tally;
  local_cost_ = total.local_cost / total.local_moves;
  if (proposal_.empty()) return;
  const double attempts_per_jump = (total.jumps + 1) / (total.accepted + 1);
  // A sweep achieves less than a NUTS move, and a jump that was not learnt less than one that was.
  const double worth = sweeps_ ? 4 : density_->size() <= kMostLearntSize ? 0.6 : 0.12;
  jumps_pay_ = attempts_per_jump < local_cost_ * worth;
  jumps_per_draw_ = std::ceil(jumps_pay_ ? 1.5 * attempts_per_jump : local_cost_ / 8);

  constexpr int kProbes = 40;
  Array log_weights(kProbes * chains_.size());
  parallel_for(chains_.size(), [&](Index k, int) {
    for (int i = 0; i < kProbes; ++i) {
      chains_[k].jump(proposal_, jumps_per_draw_);
      log_weights[kProbes * k + i] = chains_[k].log_weight(proposal_);
    }
  });
  std::ranges::sort(log_weights);
  stuck_log_weight_ =
      log_weights[log_weights.size() / 2] + std::log(9.);  // nine times the usual weight
}

void Sampler::learn_where_stuck() {
  const Sample stuck = sticking_points();
  if (stuck.weights.size() == 0) return;
  add_to_pool(stuck, 1);
  Table seeds(density_->size(), 4);
  Random random(seed_, streams_++);
  for (auto seed : seeds.colwise()) seed = stuck.points.col(random.below(stuck.weights.size()));
  fitted_ = fitted_.extended(seeds, kSeedWeight);
  refit(true, Table(density_->size(), 0));
}

// Rounds grow. Early ones aim at a flattened density, to reach along ridges and into light regions.
void Sampler::adapt_proposal(double draws) {
  const double size = density_->size();
  const bool can_learn = size <= kMostLearntSize;
  const double first_count = std::min({80 * (size + 2), 1600., can_learn ? 2 * draws + 300 : 400});
  const double first_flattening = can_learn * (rugged_ ? 1.5 : 0.5) / std::sqrt(size + 10);
  for (double spent = 0;; ++rounds_) {
    const double count = first_count * std::pow(1.2, std::min(rounds_, 10));
    add_to_pool(run_pilot(6), kFadePerRound);
    const Sample proposals = weigh_proposals(count, 1 - first_flattening * std::pow(0.7, rounds_));
    const double efficiency = proposals.weights.mean();
    add_to_pool(proposals, 1);
    refit(can_learn && efficiency < kGoodEfficiency, neglected_);

    spent += count;
    const double worthwhile = std::min(draws * 0.5 / std::max(efficiency, 0.15), 60'000.);
    const bool good = rounds_ > (rugged_ ? 1 : 3) && efficiency > kGoodEfficiency;
    if (good || (rounds_ > 0 && (!can_learn || spent > worthwhile))) return;
  }
}

void Sampler::warm_up(double draws) {
  if (proposal_.empty()) {
    run_pilot(200);
  } else {
    learn_where_stuck();
    adapt_proposal(draws);
  }
  run_pilot(25);
  plan_moves();
}

RowMatrix Sampler::draw(Index draws_per_chain) {
  RowMatrix draws(reported_chains_ * draws_per_chain, density_->size());
  parallel_for(reported_chains_, [&](Index k, int) {
    Chain& chain = chains_[k];
    for (Index i = 0, stuck_for = 0; i < draws_per_chain; ++i) {
      if (jumps_pay_ && !sweeps_)
        chain.move_if_stuck(root_, proposal_, stuck_log_weight_);
      else
        chain.move_locally(root_, false);
      chain.jump(proposal_, jumps_per_draw_);
      draws.row(k * draws_per_chain + i) = chain.point();
      stuck_for =
          !proposal_.empty() && chain.log_weight(proposal_) > stuck_log_weight_ ? stuck_for + 1 : 0;
      if (stuck_for > 8 && stuck_at_[k].size() < kMostStickingPoints)
        stuck_at_[k].push_back(chain.point());
      if (i % 16 == 15) add_progress(16);
    }
  });
  return draws;
}

bool Sampler::has_stuck() const {
  return jumps_pay_ && !std::ranges::all_of(stuck_at_, &std::vector<Vector>::empty);
}

double Sampler::cost_per_draw() const {
  return jumps_per_draw_ + local_cost_ * (jumps_pay_ && !sweeps_ ? 0.2 : 1);
}

}  // namespace condlca
