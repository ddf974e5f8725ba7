#include "joint/laplace.hpp"

namespace condlca::joint {
namespace {

// From derivatives with respect to class probabilities to those with respect to their logits.
Matrix through_softmax(const Matrix& weights, const Matrix& slopes) {
  const Vector means = weights.cwiseProduct(slopes).rowwise().sum();
  return weights.cwiseProduct(slopes.colwise() - means);
}

}  // namespace

Mode find_mode(Conditional& model, Effects effects, std::shared_ptr<const Curvature> curvature) {
  // log det H moves in proportion to the error in the mode, and is later differenced.
  constexpr double kTolerance = 1e-14, kRoundingHidesGain = 1e-6;
  Matrix weights;
  const auto height_at = [&](const Effects& at) {
    model.set_effects(at);
    return model.classify(weights) + model.log_prior();
  };
  double height = height_at(effects), previous = kInfinity;
  for (int iteration = 0;; ++iteration) {
    Membership membership = model.gather(weights);
    const Totals totals = model.totals(membership);
    const Effects gradient = model.gradient(totals);
    Effects step;
    double gain = kInfinity;
    const auto aim = [&] {
      step = curvature->solve(gradient), gain = step.cwiseProduct(gradient).sum();
    };
    if (curvature) aim();
    const bool stuck = iteration >= 60 || !std::isfinite(height);
    const bool promising = iteration == 0 || (gain > kTolerance && gain < 0.25 * previous);
    if (!curvature || stuck || !promising) {
      curvature = std::make_shared<Curvature>(model, weights, totals), aim();
      const bool settled = gain <= 4 * kTolerance || (gain < 1e-9 && gain > previous);
      if (settled || stuck || !std::isfinite(gain))
        return {std::move(effects), std::move(membership), curvature, height,
                settled && curvature->exact()};
    }
    previous = gain;
    double length = std::min(1., 2 / step.cwiseAbs().maxCoeff()), next;
    for (int halvings = 0;; ++halvings, length /= 2) {
      next = height_at(effects + length * step);
      if (next >= height || gain < kRoundingHidesGain || halvings == 20) break;
    }
    effects = model.effects(), height = next;
  }
}

// Reverse-mode differentiation of -log det H / 2, first with the mode held still, then through the
// mode's own movement, which follows from its gradient staying zero.
Vector laplace_gradient(Conditional& model, const Mode& mode) {
  const Parameters& p = model.parameters();
  const Matrix& weights = mode.membership.weights;
  Adjoint adjoint = model.zero_adjoint();
  Matrix slopes = Matrix::Zero(weights.rows(), weights.cols()), sums;
  const Matrix covariances = mode.curvature->covariances(&model, &slopes, &adjoint);
  const Blends bends{.bend = 0.5 * variances_by_class(covariances, model.classes())};
  model.contrasts(bends, sums);
  const Membership reweighted = model.gather(through_softmax(weights, slopes + sums));
  model.add_derivatives(reweighted, {.value = 1}, adjoint);
  model.add_derivatives(mode.membership, bends, adjoint);

  const Effects shift = mode.curvature->solve(by_effect(adjoint.means));
  const Blends shifts{.slope = by_class(shift, model.classes())};
  model.contrasts(shifts, sums);
  const Membership moved = model.gather(weights + through_softmax(weights, sums));
  model.add_derivatives(moved, {.value = 1}, adjoint);
  model.add_derivatives(mode.membership, shifts, adjoint);
  model.outcomes().add_score(moved.weights + reweighted.weights, adjoint.score);

  Moments moments = p.moments(mode.effects);
  const Effects about = mode.effects.rowwise() - p.alpha.transpose();
  const PairMatrix cross = shift.transpose().lazyProduct(about);
  moments.first += shift.colwise().sum().transpose();
  moments.second += summed(covariances) + cross + cross.transpose();
  p.add_prior_score(moments, about.rows(), adjoint.score);
  return adjoint.score;
}

std::unique_ptr<LogDensity> LaplaceDensity::clone() const {
  auto copy = std::make_unique<LaplaceDensity>(*this);
  copy->best_ = kInfinity;
  return copy;
}

double LaplaceDensity::evaluate(const Vector& point, Vector* gradient) {
  Conditional model(*study_, point);
  const Mode mode = find_mode(model, effects_, curvature_);
  if (!mode.found) return -kInfinity;
  if (gradient) *gradient = laplace_gradient(model, mode);
  const double value = mode.laplace();
  if (value > best_) best_ = value, effects_ = mode.effects, curvature_ = mode.curvature;
  return value;
}

}  // namespace condlca::joint
