#include "inference/sampler.hpp"

#include <algorithm>
#include <cstdio>
#include <functional>
#include <numeric>

#include "numerics/tune.hpp"

namespace condlca {
namespace {

constexpr int kLeastChains = 4, kLeastRounds = 3, kMostRounds = 16;
constexpr Index kChunk = 128;
constexpr double kGuardShare = 0.08;

// Importance weights with the few largest cut down to the next, scaled to sum to their effective
// number. The cut keeps one lucky draw from dragging the whole fit after it.
Array tamed(const Array& log_weights) {
  Array sorted = log_weights;
  const auto cut = sorted.begin() + static_cast<Index>(tune("CUT", 0.5) * std::sqrt(sorted.size()));
  std::nth_element(sorted.begin(), cut, sorted.end(), std::greater());
  if (!std::isfinite(*cut)) return Array::Zero(sorted.size());
  const Array weights = (log_weights - *cut).min(0.).max(-100.).exp();
  return weights * (weights.sum() / weights.square().sum());
}

}  // namespace

Sampler::Sampler(const LogDensity& density, const Sweep* sweep,
                 std::vector<Mixture::Component> modes, int chains, std::uint64_t seed)
    : density_(density.clone()),
      sweeps_(sweep != nullptr),
      reported_chains_(chains),
      seed_(seed),
      root_(modes[0].root) {
  // Chains start apart in the modes that could matter, so R-hat tells if they never meet.
  const auto rivals = std::ranges::count_if(
      modes, [&](const auto& mode) { return mode.weight > 0.005 * modes[0].weight; });
  for (int k = 0; k < std::max(chains, kLeastChains); ++k)
    chains_.emplace_back(density, sweep, modes[k % rivals].centre, Random(seed_, streams_++));
  if (root_.cols() < density.size()) return;

  double total = 0;
  for (auto& mode : modes) total += mode.weight = std::pow(mode.weight, 0.25);
  for (auto& mode : modes) mode.weight /= total;
  proposal_ = fitted_ = Mixture(modes);
  guards_ = std::move(modes);
  for (auto& guard : guards_)
    guard.weight *= kGuardShare / (1 - kGuardShare),
        guard.root *= 1 + tune("GW", 1) / std::sqrt(density.size());
}

Sampler::Sample Sampler::run_pilot(int moves) {
  const Index count = moves * chains_.size();
  Sample pilot{Table(density_->size(), count), Array::Constant(count, tune("PW", 0.5))};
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
  plan_moves();
  return pilot;
}

Sampler::Sample Sampler::weigh_proposals(Index count) {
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
      log_weights[chunk * kChunk + i] =
          tune("BETA", 0.95) * canonical_value(density, point = drawn.col(i)) - log_proposals[i];
    }
  });
  streams_ += chunks;
  std::vector<Index> order(points.cols());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::partial_sort(order, order.begin() + 8, std::greater(), [&](Index i) { return log_weights[i]; });
  order.resize(8);
  worst_ = points(Eigen::all, order);
  return {std::move(points), tamed(log_weights)};
}

void Sampler::refit(const Sample& proposals, const Sample& pilot, bool may_grow) {
  // Older rounds fade. Light points are thinned at random, which keeps the expected weights.
  constexpr double kLightest = 0.4;
  Random random(seed_, streams_++);
  pool_.weights *= tune("FADE", 0.7);
  const Index most = pool_.weights.size() + proposals.weights.size() + pilot.weights.size();
  Sample kept{Table(density_->size(), most), Array(most)};
  Index count = 0;
  for (const Sample* sample : {static_cast<const Sample*>(&pool_), &proposals, &pilot}) {
    for (Index i = 0; i < sample->weights.size(); ++i) {
      if (sample->weights[i] < kLightest * random.uniform()) continue;
      kept.points.col(count) = sample->points.col(i);
      kept.weights[count++] = std::max(sample->weights[i], kLightest);
    }
  }
  pool_ = {kept.points.leftCols(count), kept.weights.head(count)};

  fitted_ = fitted_.refitted(pool_.points, pool_.weights, may_grow ? tune("MOST", 24) : 0);
  for (int step = 0; step < (may_grow ? tune("EM", 3) : 0); ++step)
    fitted_ = fitted_.refitted(pool_.points, pool_.weights, 0);
  if (may_grow && tune("BIRTH", 2) > 0) fitted_ = fitted_.extended(worst_.leftCols(tune("BIRTH", 2)), tune("BW", 0.02));
  auto components = fitted_.components();
  double total = 0;
  for (auto& component : components) total += component.weight = std::pow(component.weight, tune("EQ", 0.7));
  for (auto& component : components) component.weight /= total;
  components.insert(components.end(), guards_.begin(), guards_.end());
  proposal_ = Mixture(std::move(components));
  root_ = fitted_.typical_root();
}

// Each draw should be nearly independent of the last. Jumps do that if they are accepted often
// enough for their cost, and local moves then take a fixed share of the time.
void Sampler::plan_moves() {
  const Chain::Tally total = tally();
  local_cost_ = total.local_cost / total.local_moves;
  if (proposal_.empty()) return;
  const double attempts_per_jump = (total.jumps + 1) / (total.accepted + 1);
  const bool jumps_pay = attempts_per_jump < local_cost_ * (sweeps_ ? 4 : 0.5);
  jumps_per_draw_ = std::ceil(jumps_pay ? tune("JPD", 1.5) * attempts_per_jump : local_cost_ / 8);
  jumps_pay_ = jumps_pay;
}

void Sampler::warm_up(double draws) {
  if (proposal_.empty()) run_pilot(200);
  double spent = 0, count = std::min(tune("N0", 80) * (density_->size() + 2), 2000.);
  for (int round = 0; round < kMostRounds && !proposal_.empty();
       ++round, count *= tune("GROW", 1.3)) {
    const Sample pilot = run_pilot(tune("PM", 10)), proposals = weigh_proposals(count);
    const double efficiency = proposals.weights.mean();
    if (tune("TELE", 0)) for (int k = 0; k < 4; ++k) chains_[k].restart_at(worst_.col(k));
    refit(proposals, pilot, efficiency < 0.6);
    spent += count + tally().local_cost;
    if (tune("V", 0))
      std::printf("round %d n %.0f eff %.3f acc %.3f comps %zu pool %.0f local %.1f spent %.0f\n",
                  round, count, efficiency, tally().accepted / tally().jumps,
                  fitted_.components().size(), pool_.weights.sum(), local_cost_, spent);
    if (round + 1 >= kLeastRounds &&
        (efficiency > 0.7 || spent > tune("SPEND", 40000)))
      break;
  }
  run_pilot(30);
  if (jumps_pay_ && !sweeps_) {
    Array log_weights(100 * chains_.size());
    parallel_for(chains_.size(), [&](Index k, int) {
      for (int i = 0; i < 100; ++i) chains_[k].jump(proposal_, jumps_per_draw_), log_weights[100 * k + i] = chains_[k].log_weight(proposal_);
    });
    std::ranges::sort(log_weights);
    stuck_log_weight_ = log_weights[log_weights.size() / 2] + tune("ST", 2);
  }
  for (Chain& chain : chains_) chain.tally = {};
}

RowMatrix Sampler::draw(Index draws_per_chain) {
  RowMatrix draws(reported_chains_ * draws_per_chain, density_->size());
  parallel_for(reported_chains_, [&](Index k, int) {
    Chain& chain = chains_[k];
    for (Index i = 0; i < draws_per_chain; ++i) {
      if (stuck_log_weight_ == -kInfinity) chain.move_locally(root_, false);
      else chain.move_if_stuck(root_, proposal_, stuck_log_weight_);
      chain.jump(proposal_, jumps_per_draw_);
      draws.row(k * draws_per_chain + i) = chain.point();
      if (i % 16 == 15) add_progress(16);
    }
  });
  return draws;
}

double Sampler::cost_per_draw() const {
  return jumps_per_draw_ + local_cost_ * (jumps_pay_ && !sweeps_ ? 0.15 : 1);
}

Chain::Tally Sampler::tally() const {
  Chain::Tally total;
  for (const Chain& chain : chains_) {
    const auto& [local_moves, local_cost, divergences, jumps, accepted] = chain.tally;
    total.local_moves += local_moves, total.local_cost += local_cost,
        total.divergences += divergences;
    total.jumps += jumps, total.accepted += accepted;
  }
  return total;
}

}  // namespace condlca
