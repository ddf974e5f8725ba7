// One Markov chain: local moves within a mode, and jumps to anywhere in the posterior.
#pragma once

#include "inference/mixture.hpp"
#include "inference/nuts.hpp"

namespace condlca {

// A model's own local move, such as a Gibbs sweep, that leaves its posterior unchanged.
class Sweep {
 public:
  virtual ~Sweep() = default;
  virtual std::unique_ptr<Sweep> clone() const = 0;
  virtual void operator()(Vector& point, Random& random) = 0;
  virtual bool moves_everything() const = 0;  // if not, NUTS follows it
  virtual double cost() const = 0;            // in evaluations of the density
};

class Chain {
 public:
  struct Tally {
    double local_moves = 0, local_cost = 0, jumps = 0, accepted = 0;

    void operator+=(const Tally& other) {
      local_moves += other.local_moves, local_cost += other.local_cost;
      jumps += other.jumps, accepted += other.accepted;
    }
  };

  Chain(const LogDensity& density, const Sweep* sweep, Vector start, Random random);

  // While `adapting`, the step size follows an acceptance rate of 0.8.
  void move_locally(const Matrix& root, bool adapting);

  // Moves locally with a chance that rises to one as the importance weight does to the given one:
  // just where jumps are refused.
  void move_if_stuck(const Matrix& root, const Mixture& proposal, double stuck_log_weight);

  // Of the density over the proposal, here.
  double log_weight(const Mixture& proposal);

  // Independence Metropolis-Hastings steps. Call `forget_proposals` when the proposal changes.
  void jump(const Mixture& proposal, int attempts);
  void forget_proposals() { unused_ = 0, log_weight_known_ = false; }

  // The next adaptation begins with large corrections again.
  void restart_adaptation() { adaptations_ = std::min(adaptations_, 8); }

  const Vector& point() const { return point_; }

  Tally tally;

 private:
  std::unique_ptr<LogDensity> density_;
  std::unique_ptr<Sweep> sweep_;
  Random random_;
  Nuts nuts_;
  Vector point_, candidate_;
  double log_step_size_;
  int adaptations_ = 0;

  double log_weight_ = 0;
  bool log_weight_known_ = false;
  Table proposals_;
  Array log_proposals_;
  Index unused_ = 0;
};

}  // namespace condlca
