// Sampling a posterior that may have several modes.
//
// Warm-up starts a mixture of t distributions at the modes, and refits it in rounds to its own
// importance-weighted draws and to the chains. The mixture is then frozen. It proposes jumps, whose
// Metropolis-Hastings test gives each mode its true mass however rough the fit; local moves cover
// what it fits badly.
#pragma once

#include "inference/chain.hpp"

namespace condlca {

class Sampler {
 public:
  // `modes` are Laplace approximations, the heaviest first. If its root is a single column, for a
  // diagonal, the chains move locally only.
  Sampler(const LogDensity& density, const Sweep* sweep, std::vector<Mixture::Component> modes,
          int chains, std::uint64_t seed);

  // Spends about as much as `draws` draws, over all chains, will then cost.
  void warm_up(double draws);

  // A row per draw, one chain after another.
  RowMatrix draw(Index draws_per_chain);

  double cost_per_draw() const;  // in evaluations of the density
  Chain::Tally tally() const;    // since warm-up

 private:
  struct Sample {
    Table points;
    Array weights;  // in units of independent draws
  };

  Sample run_pilot(int moves);
  Sample weigh_proposals(Index count);
  void refit(const Sample& proposals, const Sample& pilot, bool may_grow);
  void plan_moves();

  std::unique_ptr<LogDensity> density_;
  bool sweeps_, jumps_pay_ = false;
  int reported_chains_;
  std::uint64_t seed_, streams_ = 0;
  std::vector<Chain> chains_;

  std::vector<Mixture::Component> guards_;  // keep every mode within the proposal's reach
  Mixture fitted_, proposal_;
  Sample pool_;
  Matrix root_;
  Table worst_;

  int jumps_per_draw_ = 0;
  double local_cost_ = 1, stuck_log_weight_ = -kInfinity;
};

}  // namespace condlca
