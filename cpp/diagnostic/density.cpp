#include "diagnostic/density.hpp"

namespace condlca {

Density::Density(Link link, int classes, std::vector<Parameter> parameters, Likelihood likelihood,
                 Labelling labelling, Objective objective)
    : values(link, classes, likelihood.patterns().results.cols(), parameters.size(),
             objective.precision),
      likelihood(std::move(likelihood)),
      parameters_(std::move(parameters)),
      labelling_(std::move(labelling)),
      objective_(objective),
      tested_(values.tests),
      at_zero_(values.rates(), 4) {
  for (std::size_t k = 0; k < parameters_.size(); ++k) {
    if (parameters_[k].free())
      free_.push_back(k);
    else
      values.value[k] = parameters_[k].fixed_value();
  }
  mapped_.resize(size()), gradient_.setZero(size());
  const Patterns& patterns = this->likelihood.patterns();
  for (int j = 0; j < values.tests; ++j)
    tested_[j] = (patterns.results.col(j).array() == kMissing).select(0., patterns.counts).sum();
  tested_ /= std::max(patterns.counts.sum(), 1.);
  if (objective.penalty == 0 && objective.barrier == 0 && PackedDensity::suits(*this))
    packed_.emplace(*this);
}

void Density::move_to(const Vector& point) {
  for (Index i = 0; i < size(); ++i) {
    mapped_[i] = parameters_[free_[i]].map(point[i]);
    values.value[free_[i]] = mapped_[i].value;
  }
  apply_link(values.link, values.value.data(), values.value.size(), values.below.data(),
             values.above.data(), values.density.data());
  likelihood.prepare(values);
}

double Density::penalty() {
  if (objective_.penalty == 0) return 0;
  const double weight = objective_.penalty / (2 * values.classes);
  const Index rates = values.rates();
  double *intercept = &at_zero_(0, 0), *below = &at_zero_(0, 1), *above = &at_zero_(0, 2),
         *density = &at_zero_(0, 3);
  at_zero_.col(0) = values.value.head(rates) * values.spread;
  apply_link(values.link, intercept, rates, below, above, density);
  const bool probit = values.link == Link::probit;
  double total = 0, *slope = values.d_intercept.data();
#pragma omp simd reduction(+ : total)
  for (Index k = 0; k < rates; ++k) {
    // Where the tail underflows, its logarithm carries on along the asymptote.
    const double a = intercept[k], product = below[k] * above[k];
    const bool far = product < 1e-290;
    const double distant = probit ? -a * a / 2 - 4.5 : -std::abs(a);
    const double distant_slope = probit ? -a : std::copysign(1., -a);
    total += far ? distant : inline_log(product);
    slope[k] += weight * (far ? distant_slope : density[k] * (above[k] - below[k]) / product);
  }
  return weight * total;
}

double Density::evaluate(const Vector& point, Vector* gradient) {
  if (!point.allFinite()) return -kInfinity;
  move_to(point);
  return evaluate_here(gradient);
}

void Density::evaluate_proposals(const Table& points, Eigen::Ref<Array> log_densities) {
  log_densities.setConstant(std::nan(""));
  if (packed_) packed_->evaluate(*this, points, log_densities);
  Vector point;
  for (Index i = 0; i < points.cols(); ++i) {
    if (!std::isnan(log_densities[i])) continue;
    check_interrupt();
    move_to(point = points.col(i));
    log_densities[i] = relabel() ? -kInfinity : evaluate_here(nullptr);
  }
}

// Packs save a fixed overhead, so they gain most on few patterns.
double Density::proposals_per_evaluation() const {
  return packed_ ? 2.5 + 3 / (1 + likelihood.patterns().size() / 300.) : 1;
}

double Density::evaluate_here(Vector* gradient) {
  values.d_value.setZero(), values.d_intercept.setZero(), values.d_spread.setZero();
  double total = labelling_.keep_in_order(values, objective_.barrier) + penalty();
  for (Index i = 0; i < size(); ++i)
    total += parameters_[free_[i]].log_prior<double>(values, free_[i]) + mapped_[i].log_volume;
  if (!std::isfinite(total)) return -kInfinity;
  total += likelihood.forward(values, gradient != nullptr);
  if (!std::isfinite(total)) return -kInfinity;
  if (gradient) {
    for (const int k : free_) parameters_[k].add_prior_slopes(values, k);
    likelihood.backward(values);
    values.d_value.head(values.rates()) += values.d_intercept * values.spread;
    for (Index i = 0; i < size(); ++i)
      gradient_[i] = mapped_[i].d_log_volume + values.d_value[free_[i]] * mapped_[i].slope;
    *gradient = gradient_;
  }
  return total;
}

// The information that the data would hold if the classes were known, which is how EM scales its
// steps. Adding the gradient's size keeps steps short where that information vanishes.
void Density::guess_curvature(Vector& curvature) const {
  const Table& counts = likelihood.class_counts();
  Array subjects = Array::Constant(parameters_.size(), 0.2 * counts.sum());
  for (int c = 0; c < values.classes; ++c)
    subjects.segment(values.rate(c, 0), values.tests) = counts.col(c).sum() * tested_;
  likelihood.shares().add_information(values, counts, subjects);
  curvature.resize(size());
  for (Index i = 0; i < size(); ++i) {
    const int k = free_[i];
    const auto& [domain, prior, stretched] = parameters_[k];
    const double each =
        domain == Domain::probability
            ? square(values.density[k] * mapped_[i].slope) / (values.below[k] * values.above[k])
        : domain == Domain::real
            ? 1
            : square(mapped_[i].slope) / square(1 + square(values.value[k]) / 2) / 2 + 0.02;
    const double from_prior = prior.kind == Prior::Kind::beta   ? 1 + (prior.a + prior.b) * each
                              : prior.kind == Prior::Kind::flat ? 1e-9
                                                                : 0.2;
    curvature[i] = subjects[k] * each + from_prior + std::abs(gradient_[i]);
  }
}

const Vector& Density::report() {
  reported_.resize(parameters_.size());
  for (Index k = 0; k < reported_.size(); ++k) {
    const auto& [domain, prior, stretched] = parameters_[k];
    reported_[k] = !parameters_[k].free()          ? prior.a
                   : domain == Domain::probability ? values.below[k]
                                                   : values.value[k];
  }
  for (const Block& any : likelihood.blocks())
    std::visit([&](const auto& block) { block.report(values, reported_); }, any);
  return reported_;
}

void Density::point_of(const Array& wanted, Vector& point) const {
  for (Index i = 0; i < size(); ++i)
    if (wanted[free_[i]] != mapped_[i].value)
      point[i] = parameters_[free_[i]].coordinate_of(wanted[free_[i]]);
}

void Density::renumber(Vector& point, const std::vector<int>& order) {
  move_to(point);
  labelling_.renumber(values, likelihood.shares(), order, scratch_ = values.value);
  point_of(scratch_, point);
}

bool Density::relabel() {
  const bool marginal = values.link == Link::probit;
  return labelling_.relabel(values, likelihood.shares(),
                            marginal ? values.below.data() : report().data(), scratch_);
}

void Density::canonicalise(Vector& point) {
  move_to(point);
  if (relabel()) point_of(scratch_, point);
}

}  // namespace condlca
