#include "inference/chain.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace condlca {

Chain::Chain(const LogDensity& density, const Sweep* sweep, Vector start, Random random)
    : density_(density.clone()),
      sweep_(sweep ? sweep->clone() : nullptr),
      random_(random),
      point_(std::move(start)),
      log_step_size_(-0.25 * std::log(point_.size()) - 0.3) {}

void Chain::move_locally(const Matrix& root, bool adapting) {
  check_interrupt();
  ++tally.local_moves;
  if (sweep_) (*sweep_)(point_, random_), tally.local_cost += sweep_->cost();
  if (!sweep_ || !sweep_->moves_everything()) {
    // An occasional short step lets the chain into narrow places, and out of them.
    const double jitter =
        random_.uniform() < 0.1 ? random_.uniform(0.15, 0.8) : random_.uniform(0.9, 1.1);
    const auto transition =
        nuts_.move(*density_, point_, root, jitter * std::exp(log_step_size_), random_);
    tally.local_cost += 1.6 * (transition.steps + 1);
    if (adapting)
      log_step_size_ += 3 * (transition.acceptance - 0.8) / std::pow(++adaptations_ + 2, 0.75);
  }
  density_->canonicalise(point_);
  log_weight_known_ = false;
}

double Chain::log_weight(const Mixture& proposal) {
  if (!std::exchange(log_weight_known_, true))
    log_weight_ = density_->evaluate(point_, nullptr) - proposal.log_density(point_.array())[0];
  return log_weight_;
}

// The chance of moving depends on the place, so a Metropolis test must allow for it.
void Chain::move_if_stuck(const Matrix& root, const Mixture& proposal, double stuck_log_weight) {
  const auto chance = [&] {
    return std::clamp(std::exp(2 * (log_weight(proposal) - stuck_log_weight)), 0.003, 1.);
  };
  const double chance_before = chance(), log_weight_before = log_weight_;
  if (random_.uniform() > chance_before) return;
  candidate_ = point_;
  move_locally(root, false);
  if (random_.uniform() * chance_before > chance())
    point_.swap(candidate_), log_weight_ = log_weight_before;
}

void Chain::expect_jumps(double attempts) {
  batch_size_ = 32 * std::ceil(std::clamp(attempts, 1., 512.) / 32);
  unused_.clear(), log_weight_known_ = false;
}

void Chain::jump(const Mixture& proposal, int attempts) {
  if (attempts > 0) log_weight(proposal);
  tally.jumps += attempts;
  while (attempts > 0) {
    if (unused_.empty()) {
      proposals_ = Proposals::draw(batch_size_, proposal, *density_, random_);
      unused_.resize(batch_size_), handicaps_.resize(batch_size_);
      std::iota(unused_.begin(), unused_.end(), 0);
      for (Index i = 1; i < batch_size_; ++i) std::swap(unused_[i], unused_[random_.below(i + 1)]);
      random_.fill_uniform(handicaps_);
      handicaps_ = -handicaps_.log();
    }
    int chosen = -1;
    for (; attempts > 0 && !unused_.empty(); --attempts, unused_.pop_back()) {
      const int next = unused_.back();
      if (proposals_.log_weights[next] + handicaps_[next] > log_weight_)
        chosen = next, log_weight_ = proposals_.log_weights[next], ++tally.accepted;
    }
    if (chosen >= 0) point_ = proposals_.points.col(chosen);
  }
}

}  // namespace condlca
