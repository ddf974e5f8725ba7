#include "inference/chain.hpp"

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
    tally.local_cost += 2 * (transition.steps + 1), tally.divergences += transition.diverged;
    if (adapting)
      log_step_size_ += 3 * (transition.acceptance - 0.8) / std::pow(++adaptations_ + 2, 0.75);
  }
  density_->canonicalise(point_);
  log_weight_known_ = false;
}

void Chain::jump(const TMixture& proposal, int attempts) {
  if (attempts > 0 && !std::exchange(log_weight_known_, true))
    log_weight_ = density_->evaluate(point_, nullptr) - proposal.log_density(point_.array())[0];
  for (int attempt = 0; attempt < attempts; ++attempt) {
    check_interrupt();
    if (unused_ == 0) {
      proposal.draw(random_, proposals_);
      log_proposals_ = proposal.log_density(proposals_), unused_ = proposals_.cols();
    }
    candidate_ = proposals_.col(--unused_);
    const double log_weight = canonical_value(*density_, candidate_) - log_proposals_[unused_];
    ++tally.jumps;
    if (log_weight >= log_weight_ || random_.uniform() < std::exp(log_weight - log_weight_))
      point_.swap(candidate_), log_weight_ = log_weight, ++tally.accepted;
  }
}

}  // namespace condlca
