#include "inference/chain.hpp"

#include <algorithm>
#include <utility>

namespace condlca {

Chain::Chain(const LogDensity& density, const Sweep* sweep, Vector start, Random random)
    : density_(density.clone()),
      sweep_(sweep ? sweep->clone() : nullptr),
      random_(random),
      point_(std::move(start)),
      log_step_size_(-0.25 * std::log(point_.size()) - 0.3),
      proposals_(point_.size(), 64) {}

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
    tally.local_cost += 2 * (transition.steps + 1);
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
    return std::clamp(std::exp(log_weight(proposal) - stuck_log_weight), 0.02, 1.);
  };
  const double chance_before = chance(), log_weight_before = log_weight_;
  if (random_.uniform() > chance_before) return;
  candidate_ = point_;
  move_locally(root, false);
  if (random_.uniform() * chance_before > chance())
    point_.swap(candidate_), log_weight_ = log_weight_before;
}

void Chain::jump(const Mixture& proposal, int attempts) {
  if (attempts > 0) log_weight(proposal);
  for (int attempt = 0; attempt < attempts; ++attempt) {
    check_interrupt();
    if (unused_ == 0) {
      proposal.draw(random_, proposals_);
      log_proposals_ = proposal.log_density(proposals_), unused_ = proposals_.cols();
    }
    candidate_ = proposals_.col(--unused_);
    const double log_weight = density_->evaluate_if_canonical(candidate_) - log_proposals_[unused_];
    ++tally.jumps;
    if (log_weight >= log_weight_ || random_.uniform() < std::exp(log_weight - log_weight_))
      point_.swap(candidate_), log_weight_ = log_weight, ++tally.accepted;
  }
}

}  // namespace condlca
