#include "inference/sampler.hpp"

#include <algorithm>
#include <utility>

namespace condlca {
namespace {

constexpr int kLeastChains = 4;
constexpr double kStuckWeight = 12;               // times the usual importance weight
constexpr std::size_t kMostStickingPoints = 400;  // per chain

}  // namespace

Sampler::Sampler(const LogDensity& density, const Sweep* sweep,
                 std::vector<Mixture::Component> modes, int chains, bool rugged, std::uint64_t seed)
    : density_(density.clone()),
      sweeps_(sweep != nullptr),
      reported_chains_(chains),
      root_(modes[0].root),
      stuck_at_(chains) {
  // Chains start apart in the modes that could matter, so R-hat tells if they never meet.
  const auto rivals = std::ranges::count_if(
      modes, [&](const auto& mode) { return mode.weight > 0.005 * modes[0].weight; });
  for (int k = 0; k < std::max(chains, kLeastChains); ++k)
    chains_.emplace_back(density, sweep, modes[k % rivals].centre, Random(seed, k));
  if (root_.cols() == density.size()) learner_.emplace(std::move(modes), rugged, split_mix(seed));
}

const Mixture& Sampler::proposal() const {
  static const Mixture none;
  return learner_ ? learner_->proposal() : none;
}

Table Sampler::run_pilot(int moves) {
  const int jumps = learner_ ? 16 : 0;
  Table points(density_->size(), moves * chains_.size());
  parallel_for(chains_.size(), [&](Index k, int) {
    Chain& chain = chains_[k];
    chain.tally = {};
    chain.expect_jumps(jumps * moves), chain.restart_adaptation();
    for (int move = 0; move < moves; ++move) {
      chain.move_locally(root_, true);
      points.col(k * moves + move) = chain.point();
      chain.jump(proposal(), jumps);
    }
  });
  return points;
}

// Each draw should be nearly independent of the last. Jumps do that if they are accepted often
// enough for their cost, and local moves are then kept for where they are not.
void Sampler::plan_moves() {
  Chain::Tally total;
  for (const Chain& chain : chains_) total += chain.tally;
  local_cost_ = total.local_cost / total.local_moves;
  if (!learner_) return;
  const double attempts_per_jump = (total.jumps + 1) / (total.accepted + 1);
  const double attempts_per_local_move = local_cost_ * density_->proposals_per_evaluation();
  // A sweep achieves less than a NUTS move.
  jumps_pay_ = attempts_per_jump < attempts_per_local_move * (sweeps_ ? 4 : 0.25);
  const double thorough = attempts_per_jump < 2 ? 2. : 3.;
  jumps_per_draw_ =
      std::ceil(jumps_pay_ ? thorough * attempts_per_jump - 0.5 : attempts_per_local_move / 8);

  constexpr int kProbes = 24;
  Array log_weights(kProbes * chains_.size());
  parallel_for(chains_.size(), [&](Index k, int) {
    chains_[k].expect_jumps(kProbes * jumps_per_draw_);
    for (int i = 0; i < kProbes; ++i) {
      chains_[k].jump(proposal(), jumps_per_draw_);
      log_weights[kProbes * k + i] = chains_[k].log_weight(proposal());
    }
  });
  std::ranges::sort(log_weights);
  stuck_log_weight_ = log_weights[log_weights.size() / 2] + std::log(kStuckWeight);
}

void Sampler::warm_up(double draws) {
  if (learner_) {
    std::vector<Vector> stuck;
    for (auto& some : stuck_at_)
      std::ranges::move(std::exchange(some, {}), std::back_inserter(stuck));
    learner_->learn_where_stuck(stuck);
    learner_->adapt(*density_, draws, [&] {
      root_ = learner_->typical_root();
      return run_pilot(3);
    });
    root_ = learner_->typical_root();
  }
  run_pilot(learner_ ? 12 : 225);
  plan_moves();
  if (learner_ && !jumps_pay_) run_pilot(25), plan_moves();  // the step size then matters more
}

RowMatrix Sampler::draw(Index draws_per_chain) {
  RowMatrix draws(reported_chains_ * draws_per_chain, density_->size());
  parallel_for(reported_chains_, [&](Index k, int) {
    Chain& chain = chains_[k];
    chain.expect_jumps(1. * draws_per_chain * jumps_per_draw_);
    for (Index i = 0, stuck_for = 0; i < draws_per_chain; ++i) {
      if (jumps_pay_ && !sweeps_)
        chain.move_if_stuck(root_, proposal(), stuck_log_weight_);
      else
        chain.move_locally(root_, false);
      chain.jump(proposal(), jumps_per_draw_);
      draws.row(k * draws_per_chain + i) = chain.point();
      stuck_for = learner_ && chain.log_weight(proposal()) > stuck_log_weight_ ? stuck_for + 1 : 0;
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
  return jumps_per_draw_ / density_->proposals_per_evaluation() +
         local_cost_ * (jumps_pay_ && !sweeps_ ? 0.04 : 1);
}

}  // namespace condlca
