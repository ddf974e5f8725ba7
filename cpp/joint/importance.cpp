#include "joint/importance.hpp"

#include "joint/laplace.hpp"
#include "numerics/random.hpp"

namespace condlca::joint {
namespace {

// A multivariate t around the mode. The posterior's tails are heavier than its Gaussian's, which
// would leave the weights' variance infinite; the more cells there are, the less that matters.
class Proposal {
 public:
  Proposal(const Study& study, const Mode& mode)
      : mode_(&mode),
        size_(mode.effects.size()),
        freedom_(4 + size_ * std::max<Index>(study.subjects(), size_ / 4) / 8.),
        constant_(std::lgamma((freedom_ + size_) / 2) - std::lgamma(freedom_ / 2) -
                  size_ * (kLogRootTwoPi + 0.5 * std::log(freedom_ / 2)) +
                  0.5 * mode.curvature->log_determinant()) {}

  Effects gaussian(Random& random) const {
    Array noise(mode_->curvature->noise_size());
    random.fill_normal(noise);
    return mode_->curvature->draw(noise);
  }
  Effects draw(Random& random) const {
    const double scale = std::sqrt(freedom_ / (2 * random.gamma(freedom_ / 2)));
    return scale * gaussian(random);
  }
  double log_density(double quadratic) const {
    return constant_ - 0.5 * (freedom_ + size_) * std::log1p(quadratic / freedom_);
  }
  // The log density's gradient is minus this, times H, times the offset.
  double stiffness(double quadratic) const { return (freedom_ + size_) / (freedom_ + quadratic); }

 private:
  const Mode* mode_;
  double size_, freedom_, constant_;
};

struct Particle {
  Effects offset;  // from the mode
  double quadratic, log_target;
  Effects pull = {};  // H^-1 times the target's gradient
};

// Walks a draw through densities between the proposal and the posterior, and returns its log
// weight. A move turns the particle exactly as under the Gaussian, between two kicks for the
// difference.
template <typename Place>
double anneal(Particle& here, const Proposal& proposal, const Curvature& curvature, int steps,
              Random& random, Place place) {
  const auto excess = [&](const Particle& at) {
    return at.log_target - proposal.log_density(at.quadratic);
  };
  double log_weight = excess(here) / (steps + 1);
  for (int step = 1; step <= steps; ++step) {
    const double heat = step / (steps + 1.), angle = 1.5 * std::pow(0.12, random.uniform());
    const auto kick = [&](const Particle& at) -> Effects {
      const double spring = 1 - (1 - heat) * proposal.stiffness(at.quadratic);
      return angle / 2 * (heat * at.pull + spring * at.offset);
    };
    const auto energy = [&](const Particle& at, const Effects& velocity) {
      return 0.5 * curvature.quadratic(velocity) - at.log_target + (1 - heat) * excess(at);
    };
    Effects velocity = proposal.gaussian(random);
    const double before = energy(here, velocity);
    velocity += kick(here);
    Particle there = place(std::cos(angle) * here.offset + std::sin(angle) * velocity);
    velocity = std::cos(angle) * velocity - std::sin(angle) * here.offset + kick(there);
    if (std::log(random.uniform()) < before - energy(there, velocity)) here = std::move(there);
    log_weight += excess(here) / (steps + 1);
  }
  return log_weight;
}

}  // namespace

Weighted laplace_weights(const Study& study, const State& state, Index pairs, int steps, Index kept,
                         std::uint64_t seed) {
  Conditional shared(study, state.point);
  const Mode mode = find_mode(shared, state.effects);
  const Curvature& curvature = *mode.curvature;
  const Proposal proposal(study, mode);
  Weighted result{Array(2 * pairs), std::vector<Effects>(std::min(kept, 2 * pairs))};
  std::vector<Conditional> models(worker_count(), shared);
  parallel_for(pairs, [&](Index pair, int worker) {
    Conditional& model = models[worker];
    Random random(seed, pair);
    Matrix weights;
    const auto place_at = [&](const Effects& offset, double quadratic) {
      model.set_effects(mode.effects + offset);
      Particle at{offset, quadratic, model.classify(weights) + model.log_prior()};
      if (steps > 0) at.pull = curvature.solve(model.gradient(model.totals(model.gather(weights))));
      return at;
    };
    const auto place = [&](const Effects& at) { return place_at(at, curvature.quadratic(at)); };
    const Effects offset = proposal.draw(random);
    const double quadratic = curvature.quadratic(offset);
    for (Index draw = 2 * pair; draw < 2 * pair + 2; ++draw) {
      Particle particle = place_at((draw % 2 ? -1. : 1.) * offset, quadratic);
      const double log_weight = anneal(particle, proposal, curvature, steps, random, place);
      result.log_weights[draw] = std::isnan(log_weight) ? -kInfinity : log_weight;
      if (draw < kept) result.draws[draw] = mode.effects + particle.offset;
    }
    add_progress();
  });
  return result;
}

}  // namespace condlca::joint
