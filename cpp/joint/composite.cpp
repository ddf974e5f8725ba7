#include "joint/composite.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "joint/simulate.hpp"

namespace condlca::joint {
namespace {

using Outputs = PairIntegral::Outputs;
constexpr Index kChunks = 16, kMostPoints = 120, kMostProducts = 40'000'000;

void add_covariate_score(const Study& study, const Parameters& p, Index subject, const Array& means,
                         const Array& odds, Vector& score) {
  study.design.level.add_gradient(subject, means, score.segment(kLambda, p.lambda.size()));
  study.design.detection.add_gradient(subject, p.eta1 * odds,
                                      score.segment(p.at.zeta, p.zeta.size()));
}

// One subject's sum over pairs of biomarkers. `cells` go from log densities, by biomarker and
// class, to the sum's derivatives with respect to them, and `weights` get those for `prior`.
double add_biomarker_pairs(const CyclicPairs& pairs, const Array& prior, Matrix& cells,
                           Array& weights) {
  const Index size = cells.rows(), classes = cells.cols();
  const Array tops = cells.rowwise().maxCoeff(), shares = (prior - prior.maxCoeff()).exp();
  const Eigen::ArrayXXd scaled = (cells.array().colwise() - tops).exp().replicate(2, 1);
  const Array twice = tops.replicate(2, 1);
  Eigen::ArrayXXd slopes = Eigen::ArrayXXd::Zero(2 * size, classes), terms;
  double value = pairs.size() * prior.maxCoeff();
  for (Index step = 1, left = pairs.size(); left > 0; ++step, left -= size) {
    const Index count = std::min(left, size);
    Array totals = Array::Constant(count, 1e-300);
    terms = scaled.topRows(count) * scaled.middleRows(step, count);
    for (Index k = 0; k < classes; ++k) totals += terms.col(k) *= shares[k];
    value += (totals.log() + twice.head(count) + twice.segment(step, count)).sum();
    terms.colwise() /= totals;
    slopes.topRows(count) += terms, slopes.middleRows(step, count) += terms;
  }
  cells = slopes.topRows(size) + slopes.bottomRows(size);
  weights = cells.colwise().sum().transpose() / 2;
  return value;
}

}  // namespace

struct CompositeDensity::Sum {
  double value;
  Vector score;
  Matrix weights;                                                        // subjects by classes
  Eigen::Array<double, Eigen::Dynamic, PairIntegral::kOutputs> outputs;  // a row per integral
};

// Without covariates or limits, a pair's log density is one smooth function of its two logs. As a
// polynomial through Chebyshev points it is linear in its values there, so each pair of subjects
// reduces, once, to the coefficients of those values, however many biomarkers there are.
struct CompositeDensity::Interpolation {
  Interpolation(const Study& study, const CyclicPairs& pairs, Index points, double low, double high)
      : first(square(points + 2)),
        second(first),
        order(first.log.size()),
        products(first.log.size(), pairs.size()) {
    const Index kinds = points + 2;  // then a non-detect, and a missing cell
    const double middle = (low + high) / 2, radius = (high - low) / 2;
    const Array nodes =
        ((Array::LinSpaced(points, 0, points - 1) + 0.5) * std::numbers::pi / points).cos();
    // Entries without a non-detect need fewer nodes, so they go together.
    std::iota(order.begin(), order.end(), 0);
    std::stable_partition(order.begin(), order.end(),
                          [&](Index n) { return n % kinds != points && n / kinds != points; });
    for (Index n = 0; n < kinds * kinds; ++n)
      for (const auto& [side, kind] :
           {std::pair(&first, order[n] % kinds), std::pair(&second, order[n] / kinds)}) {
        side->observed[n] = kind <= points, side->detected[n] = kind < points;
        side->log[n] = kind < points ? middle + radius * nodes[kind] : 0;
      }
    Array scales = Array::Ones(points);
    for (Index a = 0; a < points; ++a)
      for (Index b = 0; b < points; ++b) scales[a] /= a == b ? 1 : nodes[a] - nodes[b];
    const auto lagrange_basis = [&](Index i) {
      Matrix basis(study.biomarkers(), kinds);
      const Array x = (study.statistic(kLog, i) - middle) / radius;
      Array running = study.statistic(kDetected, i);
      for (Index a = 0; a < points; ++a)
        basis.col(a) = scales[a] * running, running *= x - nodes[a];
      running = study.statistic(kDetected, i);
      for (Index a = points - 1; a >= 0; --a)
        basis.col(a).array() *= running, running *= x - nodes[a];
      basis.col(points) = study.statistic(kObserved, i) - study.statistic(kDetected, i);
      basis.col(points + 1) = 1 - study.statistic(kObserved, i);
      return basis;
    };
    Matrix basis;
    for (Index n = 0, previous = -1; n < pairs.size(); ++n) {
      const auto [i, partner] = pairs[n];
      const Matrix own = i == previous ? std::move(basis) : lagrange_basis(i);
      basis = lagrange_basis(previous = partner);
      products.col(n) = cross_product(own, basis).reshaped();
    }
  }

  Side first, second;
  Indices order;  // each entry's row in `products`
  Matrix products;
};

CompositeDensity::CompositeDensity(const Study& study, const Vector& point, Margins margins,
                                   Index lag, double fineness)
    : size_(point.size()),
      margins_(margins),
      pairs_{margins == Margins::kSubjectPairs ? study.subjects() : study.biomarkers(), lag},
      fineness_(fineness) {
  const Parameters p(study.design, point);
  classes_ = p.at.classes;
  double variance = 0;
  for (Index k = 0; k < classes_; ++k) {
    variance = std::max(variance, Pair(1, k).dot(p.covariance * Pair(1, k)));
    for (Index l = 0; l < classes_; ++l)
      if (k == l || margins == Margins::kSubjectPairs)
        integrals_.emplace_back(study.design, p, k, l, fineness);
  }
  steepness_ =
      std::abs(p.eta1) * variance / (variance + std::exp(2 * p.log_tau)) + 6 * std::abs(p.xi);
  set_study(study);
}

void CompositeDensity::set_study(const Study& study) {
  study_ = &study, interpolation_.reset();
  if (margins_ != Margins::kSubjectPairs || !study.design.exchangeable() ||
      !study.design.offsets.isZero(0))
    return;
  const auto logs = study.cells.middleRows(kLog * study.biomarkers(), study.biomarkers());
  const double low = logs.minCoeff() - 0.01, high = logs.maxCoeff() + 0.01;
  const double points = std::ceil(std::sqrt(fineness_) * (6 + steepness_ * (high - low)));
  const double table = square(points + 2);
  if (points <= kMostPoints && table * pairs_.size() <= kMostProducts &&
      table < pairs_.size() * study.biomarkers())
    interpolation_ = std::make_shared<Interpolation>(study, pairs_, points, low, high);
}

std::unique_ptr<LogDensity> CompositeDensity::clone() const {
  return std::make_unique<CompositeDensity>(*this);
}

double CompositeDensity::uses() const {
  return margins_ == Margins::kSubjects ? 1 : 2. * pairs_.size() / pairs_.items;
}

void CompositeDensity::add_subject(Index i, const Parameters& p, const Outcomes& outcomes,
                                   Sum& sum) const {
  const Side side(*study_, p, i), nobody(study_->biomarkers());
  std::vector<Outputs> outputs(classes_);
  Matrix cells(study_->biomarkers(), classes_);
  for (Index k = 0; k < classes_; ++k) {
    integrals_[k].integrate(side, nobody, outputs[k]);
    cells.col(k) = outputs[k].col(PairIntegral::kValue);
  }
  Array weights;
  if (margins_ == Margins::kBiomarkerPairs) {
    sum.value += add_biomarker_pairs(pairs_, outcomes.logs.row(i).transpose(), cells, weights);
  } else {
    Matrix logs = outcomes.logs.row(i) + cells.colwise().sum();
    sum.value += normalise_rows(logs);
    cells.rowwise() = logs.row(0), weights = logs.row(0).transpose();
  }
  sum.weights.row(i) = weights.transpose();
  for (Index k = 0; k < classes_; ++k) {
    outputs[k].colwise() *= cells.col(k).array();
    sum.outputs.row(k) += outputs[k].colwise().sum();
    add_covariate_score(*study_, p, i, outputs[k].col(PairIntegral::kMean1),
                        outputs[k].col(PairIntegral::kOdds1), sum.score);
  }
}

// `logs` go from the cells' log densities, by pair from `first` and pair of classes, to weights.
double CompositeDensity::weigh_pairs(Index first, const Outcomes& outcomes, Matrix& logs,
                                     Sum& sum) const {
  const auto for_each_entry = [&](auto visit) {
    for (Index n = 0; n < logs.rows(); ++n) {
      const auto [i, partner] = pairs_[first + n];
      for (Index k = 0; k < classes_; ++k)
        for (Index l = 0; l < classes_; ++l) visit(logs(n, k * classes_ + l), i, k, partner, l);
    }
  };
  for_each_entry([&](double& log, Index i, Index k, Index partner, Index l) {
    log += outcomes.logs(i, k) + outcomes.logs(partner, l);
  });
  const double value = normalise_rows(logs);
  for_each_entry([&](double weight, Index i, Index k, Index partner, Index l) {
    sum.weights(i, k) += weight, sum.weights(partner, l) += weight;
  });
  return value;
}

void CompositeDensity::add_pair(Index n, const Parameters& p, const Outcomes& outcomes,
                                Sum& sum) const {
  const auto [i, partner] = pairs_[n];
  const Side first(*study_, p, i), second(*study_, p, partner);
  std::vector<Outputs> outputs(integrals_.size());
  Matrix logs(1, outputs.size());
  for (Index c = 0; c < logs.size(); ++c) {
    integrals_[c].integrate(first, second, outputs[c]);
    logs(0, c) = outputs[c].col(PairIntegral::kValue).sum();
  }
  sum.value += weigh_pairs(n, outcomes, logs, sum);
  Outputs mean = Outputs::Zero(study_->biomarkers(), PairIntegral::kOutputs);
  for (Index c = 0; c < logs.size(); ++c) {
    mean += outputs[c] *= logs(0, c);
    sum.outputs.row(c) += outputs[c].colwise().sum();
  }
  add_covariate_score(*study_, p, i, mean.col(PairIntegral::kMean1), mean.col(PairIntegral::kOdds1),
                      sum.score);
  add_covariate_score(*study_, p, partner, mean.col(PairIntegral::kMean2),
                      mean.col(PairIntegral::kOdds2), sum.score);
}

void CompositeDensity::add_all_pairs(const Outcomes& outcomes, Sum& sum) const {
  const auto& [first, second, order, products] = *interpolation_;
  std::vector<Outputs> outputs(integrals_.size());
  Matrix table(products.rows(), outputs.size());
  for (Index c = 0; c < table.cols(); ++c) {
    integrals_[c].integrate(first, second, outputs[c]);
    for (Index n = 0; n < table.rows(); ++n)
      table(order[n], c) = outputs[c](n, PairIntegral::kValue);
  }
  Matrix logs = cross_product(products, table);
  sum.value += weigh_pairs(0, outcomes, logs, sum);
  table = product(products, logs);
  for (Index c = 0; c < table.cols(); ++c)
    for (Index n = 0; n < table.rows(); ++n)
      sum.outputs.row(c) += table(order[n], c) * outputs[c].row(n);
}

double CompositeDensity::evaluate(const Vector& point, Vector* gradient) {
  const Parameters p(study_->design, point);
  const Outcomes outcomes(*study_, p);
  for (PairIntegral& integral : integrals_) integral.set(p);
  Sum total{0, Vector::Zero(size_), Matrix::Zero(study_->subjects(), classes_),
            Outputs::Zero(integrals_.size(), PairIntegral::kOutputs)};
  if (interpolation_) {
    add_all_pairs(outcomes, total);
  } else {
    const bool paired = margins_ == Margins::kSubjectPairs;
    const Index count = paired ? pairs_.size() : study_->subjects();
    std::vector<Sum> parts(kChunks, total);
    parallel_for(kChunks, [&](Index chunk, int) {
      for (Index n = count * chunk / kChunks; n < count * (chunk + 1) / kChunks; ++n)
        paired ? add_pair(n, p, outcomes, parts[chunk]) : add_subject(n, p, outcomes, parts[chunk]);
    });
    for (const Sum& part : parts) {
      total.value += part.value, total.score += part.score;
      total.weights += part.weights, total.outputs += part.outputs;
    }
  }
  for (Index c = 0; c < total.outputs.rows(); ++c)
    integrals_[c].add_score(p, total.outputs.row(c), total.score);
  outcomes.add_score(total.weights, total.score);
  if (gradient) *gradient = total.score / uses();
  return total.value / uses();
}

Estimate maximise_composite(const Estimation& estimation, const State& start, Margins margins,
                            Index lag, Index replicates, std::uint64_t seed) {
  const Study& study = estimation.study();
  const Indices& free = estimation.free();
  Matrix guess = guess_information(estimation, start);
  // Every margin sees the effects drawn anew, so each adds to the information on their law.
  guess.topLeftCorner<kEta0, kEta0>() *= std::max(1., study.subjects() / 8.);
  Estimate estimate{start, {}, false};
  Vector& point = estimate.state.point;
  double fineness = 1;
  for (;; fineness *= 2) {
    CompositeDensity density(study, point, margins, lag, fineness);
    Objective objective(estimation, density, point, guess);
    estimate.state.value = objective.ascend(200).first, point = objective.origin();
    estimate.information = objective.information();
    // Done when a finer quadrature leaves next to nothing to gain.
    const Cholesky root(estimate.information);
    Vector score;
    CompositeDensity(study, point, margins, lag, 2 * fineness).evaluate(point, &score);
    add_penalty(Parameters(study.design, point), score);
    const Vector slope = score(free);
    estimate.converged = root.positive() && slope.dot(root.solve(slope)) < 0.005;
    if (estimate.converged || !root.positive() || fineness >= 4) break;
    guess(free, free) = estimate.information;
  }
  if (!estimate.converged || replicates == 0) return estimate;

  // A coarse quadrature will do: its error is in the scores' mean, which is taken out.
  const CompositeDensity density(study, point, margins, lag, 0.6);
  Matrix probabilities;
  if (study.design.risk.size() > 0 || !study.design.exchangeable()) {
    Conditional model(study, start.point);
    model.set_effects(start.effects), model.classify(probabilities);
  }
  Matrix scores(free.size(), replicates);
  parallel_for(density, replicates, [&](Index r, CompositeDensity& copy) {
    Random random(seed, r);
    const Simulated drawn = simulate(study, point, probabilities, random);
    const Study replicate(study.design.of_subjects(drawn.sources), drawn.outcome, drawn.logs);
    Vector score;
    copy.set_study(replicate), copy.evaluate(point, &score), add_progress();
    scores.col(r) = score(free);
  });
  estimate.score_variance = sample_covariance(scores);
  return estimate;
}

}  // namespace condlca::joint
