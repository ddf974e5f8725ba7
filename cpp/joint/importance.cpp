#include "joint/importance.hpp"

#include <optional>

#include "joint/laplace.hpp"
#include "joint/simulate.hpp"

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

// An upper bound on the cells' log density given classes and effects, free of exp and log. Nearly
// every draw from the prior is hopeless, and this shows it at a fraction of the cost.
class Screen {
 public:
  Screen(const Study& study, const Parameters& p)
      : study_(&study),
        p_(&p),
        padded_((study.informative_rows + kWidth - 1) / kWidth * kWidth),
        cells_(Eigen::ArrayXXf::Zero(padded_, study.subjects())) {
    cells_.topRows(study.informative_rows) =
        study.cells.topRows(study.informative_rows).cast<float>();
    p.log_shares.maxCoeff(&commonest_);
  }

  struct Scratch {
    std::vector<int> members;
    Array pool, rest;
  };

  double bound(const Labels& labels, const Effects& effects, Scratch& s) const {
    const Index size = effects.rows(), rows = study_->informative_rows;
    s.members.resize(labels.size() + 1), s.pool.resize(std::max(padded_, 3 * size));
    s.rest = study_->totals.head(3 * size);
    const double precision = std::exp(-2 * p_->log_tau);
    double sum = -0.5 * precision * squares_ - p_->log_tau * detected_;
    for (Index k = 0; k < p_->at.classes; ++k) {
      if (k == commonest_) continue;
      int count = 0;
      for (int i = 0; i < labels.size(); ++i) s.members[count] = i, count += labels[i] == k;
      for (Index first = 0; first < padded_; first += kWidth) {
        Eigen::Array<float, kWidth, 1> part = Eigen::Array<float, kWidth, 1>::Zero();
        for (int m = 0; m < count; ++m) part += cells_.col(s.members[m]).segment<kWidth>(first);
        s.pool.segment<kWidth>(first) = part.cast<double>();
      }
      s.pool.segment(rows, 3 * size - rows).setConstant(count);
      s.rest -= s.pool.head(3 * size);
      sum += class_bound(s.pool.data(), effects, k, precision);
    }
    return sum + class_bound(s.rest.data(), effects, commonest_, precision);
  }

 private:
  static constexpr Index kWidth = 64;

  // log(1 + exp(-|u|)) is at least log(2) (1 - |u| / 5.4)^4 up to that expression's root.
  double class_bound(const double* pool, const Effects& effects, double k, double precision) const {
    const Index size = effects.rows();
    const double *effect = effects.data(), *offset = study_->design.offsets.data();
    const double eta0 = p_->eta0, eta1 = p_->eta1;
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (Index j = 0; j < size; ++j) {
      const double mu = effect[j] + k * effect[size + j], u = eta0 + eta1 * (mu + offset[j]);
      const double near = 1 - std::abs(u) * (1 / 5.4);
      const double soft = (u > 0 ? u : 0) + 0.693 * square(square(near > 0 ? near : 0));
      sum += pool[j] * (u - 0.5 * precision * mu * mu) + pool[size + j] * precision * mu -
             pool[2 * size + j] * soft;
    }
    return sum;
  }

  const Study* study_;
  const Parameters* p_;
  Index padded_, commonest_;
  Eigen::ArrayXXf cells_;
  double squares_ = study_->total(kLogSquared), detected_ = study_->total(kDetected);
};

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

Array prior_weights(const Study& study, const Vector& point, Index draws, std::uint64_t seed) {
  constexpr Index kChunk = 8192;
  constexpr double kHopeless = 40;  // log units below a weight already seen
  const Conditional shared(study, point);
  const Parameters& p = shared.parameters();
  const Matrix shares = p.log_shares.exp().transpose();
  Matrix outcomes = shared.outcomes().logs;
  outcomes.array().rowwise() -= p.log_shares.transpose();
  const double constant = shared.constant();
  std::optional<Screen> screen;
  if (study.design.exchangeable() && !study.design.variance_follows_mean) screen.emplace(study, p);
  Array log_weights = Array::Constant(draws, -kInfinity);
  parallel_for((draws + kChunk - 1) / kChunk, [&](Index chunk, int) {
    Conditional model = shared;
    Random random(seed, chunk);
    Screen::Scratch scratch;
    double best = -kInfinity;
    for (Index draw = chunk * kChunk; draw < std::min(draws, (chunk + 1) * kChunk); ++draw) {
      check_interrupt();
      const Labels labels = draw_classes(shares, study.subjects(), random);
      const Effects effects = p.effects_from(draw_normals(study.biomarkers(), random));
      // The outcomes' log probability is negative, so the bound may leave it out.
      if (screen && screen->bound(labels, effects, scratch) < best - kHopeless) continue;
      model.set_effects(effects);
      const Membership classes = model.gather(indicators(labels, p.at.classes));
      const double value =
          model.totals(classes).value.sum() + classes.weights.cwiseProduct(outcomes).sum();
      if (value > -kInfinity) log_weights[draw] = value + constant, best = std::max(best, value);
    }
    add_progress(kChunk);
  });
  return log_weights;
}

}  // namespace condlca::joint
