// Sampling a posterior that may have several modes.
//
// Warm-up starts a mixture at the modes, and refits it in rounds to its own importance-weighted
// draws and to the chains, adding components where it falls furthest short. The mixture is then
// frozen. It proposes jumps, whose Metropolis-Hastings test gives each mode its true mass however
// rough the fit; local moves cover what it fits badly.
#pragma once

#include "inference/chain.hpp"

namespace condlca {

class Sampler {
 public:
  // `modes` are Laplace approximations, the heaviest first. If its root is a single column, for a
  // diagonal, the chains move locally only. A `rugged` density is one that may have ridges and
  // shelves far from its modes, which the mixture then spends more to reach.
  Sampler(const LogDensity& density, const Sweep* sweep, std::vector<Mixture::Component> modes,
          int chains, bool rugged, std::uint64_t seed);

  // Adapts for as long as it is likely to repay over `draws` draws in all. If the chains have drawn
  // already, it first learns from the places where they stuck.
  void warm_up(double draws);

  // A row per draw, one chain after another.
  RowMatrix draw(Index draws_per_chain);

  bool has_stuck() const;        // since warm-up
  double cost_per_draw() const;  // in evaluations of the density

 private:
  struct Sample {
    Table points;
    Array weights;  // in units of independent draws
  };

  Sample run_pilot(int moves);
  Sample weigh_proposals(Index count, double power);
  Sample sticking_points();
  void add_to_pool(const Sample& sample, double fade);
  void refit(bool may_grow, const Table& seeds);
  void learn_where_stuck();
  void adapt_proposal(double draws);
  void plan_moves();

  std::unique_ptr<LogDensity> density_;
  bool sweeps_, rugged_;
  double knee_;
  int reported_chains_;
  std::uint64_t seed_, streams_ = 0;
  std::vector<Chain> chains_;

  std::vector<Mixture::Component> guards_;  // keep every mode within the proposal's reach
  Mixture fitted_, proposal_;
  Sample pool_;
  Table neglected_;  // the latest proposals with the largest weights
  Matrix root_;
  int rounds_ = 0;

  int jumps_per_draw_ = 0;
  bool jumps_pay_ = false;
  double local_cost_ = 1, stuck_log_weight_ = -kInfinity;
  std::vector<std::vector<Vector>> stuck_at_;  // by chain
};

}  // namespace condlca
