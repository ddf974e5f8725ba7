#include "joint/conditional.hpp"

#include <utility>

#include "numerics/elementary.hpp"
#include "numerics/parallel.hpp"

namespace condlca::joint {
namespace {

constexpr double kNegligibleWeight = 1e-15;

// Turns log odds into odds, and says whether any two such can be multiplied without overflow.
bool exponentiate(double* values, Index size) {
  double largest = 0;
#pragma omp simd reduction(max : largest)
  for (Index n = 0; n < size; ++n)
    largest = std::max(largest, std::abs(values[n])), values[n] = inline_exp(values[n]);
  return largest < 340;
}

}  // namespace

Matrix by_class(const Effects& effects, Index classes) {
  Matrix values(effects.rows(), classes);
  for (Index k = 0; k < classes; ++k) values.col(k) = effects.col(0) + k * effects.col(1);
  return values;
}

Effects by_effect(const Matrix& per_class) {
  Effects sums = Effects::Zero(per_class.rows(), 2);
  for (Index k = 0; k < per_class.cols(); ++k)
    sums.col(0) += per_class.col(k), sums.col(1) += k * per_class.col(k);
  return sums;
}

// The cells of all biomarkers in one class, for one subject or a pool.
struct Conditional::Row {
  Cell::Shape shape;
  Index size;
  const double *sites, *statistics;

  [[gnu::always_inline]] Site site(Index j) const {
    return {sites[j], sites[size + j], sites[2 * size + j], sites[3 * size + j],
            sites[4 * size + j]};
  }
  [[gnu::always_inline]] Counts counts(Index j) const {
    return {statistics[j], statistics[size + j], statistics[2 * size + j],
            statistics[3 * size + j]};
  }
  [[gnu::always_inline]] Cell cell(Index j) const { return {shape, site(j), counts(j)}; }
  [[gnu::always_inline]] double unit(Index j, int which, double value, double slope,
                                     double bend) const {
    const Counts one{which == 0 ? 1. : 0., which == 1 ? 1. : 0., which == 2 ? 1. : 0.,
                     which == 3 ? 1. : 0.};
    return Cell(shape, site(j), one).blended({value, slope, bend});
  }
  [[gnu::always_inline]] double blended(Index j, double value, double slope, double bend) const {
    return cell(j).blended({value, slope, bend});
  }
  [[gnu::always_inline]] void add_totals(Index j, double weight, double* value, double* slope,
                                         double* bend) const {
    const Cell c = cell(j);
    value[j] += weight * c.value(), slope[j] += weight * c.slope(), bend[j] += weight * c.bend();
  }
  [[gnu::always_inline]] void differentiate(Index j, double value, double slope, double bend,
                                            double& mu, double& odds, double& eta1, double& log_tau,
                                            double& xi) const {
    const CellGradient g = cell(j).gradient({value, slope, bend});
    mu = g.mu, odds = g.eta0, eta1 += g.eta1, log_tau += g.log_tau, xi += g.xi;
  }
};

Conditional::Conditional(const Study& study, const Vector& point)
    : study_(&study),
      parameters_(study.design, point),
      outcomes_(study, parameters_),
      exchangeable_(study.design.exchangeable()),
      sites_(exchangeable_ ? classes() : 1, Sites::Zero(study.biomarkers(), 5)),
      zeros_(Array::Zero(study.biomarkers())),
      first_(zeros_),
      second_(zeros_) {
  for (Sites& sites : sites_) sites.col(4) = std::exp(-2 * parameters_.log_tau);
}

void Conditional::set_effects(const Effects& effects) {
  effects_ = effects, slope_coefficients_.resize(0, 0);
  means_ = by_class(effects, classes());
  class_odds_ = parameters_.eta0 + parameters_.eta1 * means_.array();
  classes_factor_ = exponentiate(class_odds_.data(), class_odds_.size());
  if (exchangeable_)
    for (Index k = 0; k < classes(); ++k) place(0, k, true, sites_[k]);
}

void Conditional::enter(Index subject) {
  if (std::exchange(entered_, subject) == subject) return;
  check_interrupt();
  const Design& design = study_->design;
  design.level.add_effect(subject, parameters_.lambda, shift_ = zeros_);
  design.detection.add_effect(subject, parameters_.zeta,
                              lift_ = shift_ + design.offset(subject).array());
  subject_odds_ = parameters_.eta1 * lift_;
  const bool level = (lift_ == lift_[0]).all();
  subject_factors_ = exponentiate(subject_odds_.data(), level ? 1 : lift_.size());
  if (level) subject_odds_.setConstant(double{subject_odds_[0]});
}

void Conditional::place(Index subject, Index k, bool with_value, Sites& sites) {
  enter(subject);
  const Cell::Shape p(parameters_);
  const Index size = sites.rows();
  const double *mean = &means_(0, k), *shift = shift_.data(), *lift = lift_.data();
  const double *by_class = &class_odds_(0, k), *by_subject = subject_odds_.data();
  double *mu = &sites(0, 0), *h = &sites(0, 1), *chance = &sites(0, 2), *soft = &sites(0, 3);
  double* precision = &sites(0, 4);
#pragma omp simd
  for (Index j = 0; j < size; ++j) {
    const double odds = by_class[j] * by_subject[j];
    mu[j] = mean[j] + shift[j], h[j] = mean[j] + lift[j], chance[j] = odds / (1 + odds);
  }
  if (!classes_factor_ || !subject_factors_) {
    for (Index j = 0; j < size; ++j) {
      const double log_odds = p.eta0 + p.eta1 * h[j];
      chance[j] = logistic_tails(log_odds).below, soft[j] = softplus(log_odds);
    }
  } else if (with_value) {
#pragma omp simd
    for (Index j = 0; j < size; ++j) soft[j] = inline_log(1 + by_class[j] * by_subject[j]);
  }
  if (!study_->design.variance_follows_mean) return;
#pragma omp simd
  for (Index j = 0; j < size; ++j) {
    const double exponent = -2 * (p.log_tau + p.xi * mu[j]);
    precision[j] = inline_exp(exponent < 200 ? exponent : 200);
  }
}

Conditional::Row Conditional::view(const Sites& sites, const double* statistics) const {
  return {Cell::Shape(parameters_), sites.rows(), sites.data(), statistics};
}

Conditional::Row Conditional::row(Index subject, Index k, bool with_value) {
  check_interrupt();
  if (!exchangeable_) place(subject, k, with_value, sites_[0]);
  return view(sites_[exchangeable_ ? k : 0], study_->cells.col(subject).data());
}

const double* Conditional::column(const Matrix& coefficients, Index k) const {
  return coefficients.size() == 0 ? zeros_.data() : coefficients.col(k).data();
}

// visit(cells, subject, class, weight); a pool stands in for subject 0, having no covariates.
template <typename Visit>
void Conditional::for_each_row(const Membership& membership, bool with_value, Visit visit) {
  for (Index i = 0; i < (exchangeable_ ? 1 : study_->subjects()); ++i)
    for (Index k = 0; k < classes(); ++k) {
      const double weight = exchangeable_ ? 1 : membership.weights(i, k);
      if (std::abs(weight) < kNegligibleWeight) continue;
      visit(
          exchangeable_ ? view(sites_[k], membership.pooled.col(k).data()) : row(i, k, with_value),
          i, k, weight);
    }
}

double Conditional::constant() const {
  return -study_->total(kLog) - study_->total(kDetected) * (study_->design.centre + kLogRootTwoPi);
}

double Conditional::log_prior() const {
  return parameters_.log_prior(parameters_.moments(effects_), study_->biomarkers());
}

double Conditional::classify(Matrix& weights) {
  const double common = contrasts({.value = 1}, weights);
  return common + constant() + normalise_rows(weights += outcomes_.logs);
}

// The commonest pass, with one log for hundreds of cells: the denominators of the chances of
// detection are multiplied up, their powers of two apart.
double Conditional::factored_sum(Index subject, Index k) const {
  constexpr Index kStretch = 512;
  constexpr auto kOne = std::bit_cast<std::uint64_t>(1.0);
  const Cell::Shape p(parameters_);
  const Index size = study_->biomarkers();
  const double *detected = &study_->cells(kDetected * size, subject), *log = detected + size;
  const double *observed = log + size, *shift = shift_.data(), *lift = lift_.data();
  const double *mean = &means_(0, k), *by_class = &class_odds_(0, k);
  const double *by_subject = subject_odds_.data(), half_precision = 0.5 * sites_[0](0, 4);
  double sum = 0;
  for (Index first = 0; first < size; first += kStretch) {
    const Index last = std::min(size, first + kStretch);
    double product = 1;
    std::uint64_t twos = 0;
#pragma omp simd reduction(+ : sum, twos) reduction(* : product)
    for (Index j = first; j < last; ++j) {
      const auto bits = std::bit_cast<std::uint64_t>(1 + observed[j] * by_class[j] * by_subject[j]);
      const std::uint64_t power = (bits - kOne) >> 52;
      twos += power, product *= std::bit_cast<double>(bits - (power << 52));
      sum += detected[j] * (p.eta0 - p.log_tau + p.eta1 * (mean[j] + lift[j]) -
                            half_precision * square(log[j] - mean[j] - shift[j]));
    }
    sum -= inline_log(product) + twos * std::numbers::ln2;
  }
  return sum;
}

double Conditional::blended_sum(Index subject, Index k, const Blends& blends) {
  enter(subject);
  const double value = blends.value, *slope = column(blends.slope, k),
               *bend = column(blends.bend, k);
  const bool plain = value == 1 && blends.slope.size() + blends.bend.size() == 0;
  if (plain && classes_factor_ && subject_factors_ && !study_->design.variance_follows_mean)
    return factored_sum(subject, k);
  const Row cells = row(subject, k, value != 0);
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (Index j = 0; j < cells.size; ++j) sum += cells.blended(j, value, slope[j], bend[j]);
  return sum;
}

// What each statistic contributes to a blend in each class, when subjects are exchangeable.
Matrix Conditional::coefficients(const Blends& blends) const {
  const Index size = study_->biomarkers();
  const double value = blends.value;
  Matrix coefficients(study_->cells.rows(), classes());
  for (Index k = 0; k < classes(); ++k) {
    const Row cells = view(sites_[k], nullptr);
    const double *slope = column(blends.slope, k), *bend = column(blends.bend, k);
    double* out = coefficients.col(k).data();
#pragma omp simd
    for (Index j = 0; j < size; ++j) {
#pragma GCC unroll 4
      for (int s = 0; s < kStatistics; ++s)
        out[s * size + j] = cells.unit(j, s, value, slope[j], bend[j]);
    }
  }
  return coefficients;
}

double Conditional::contrasts(const Blends& blends, Matrix& sums) {
  sums.resize(study_->subjects(), classes());
  if (!exchangeable_) {
    for (Index i = 0; i < sums.rows(); ++i)
      for (Index k = 0; k < classes(); ++k) sums(i, k) = blended_sum(i, k, blends);
    return 0;
  }
  Matrix coefficients = this->coefficients(blends);
  const Index rows = study_->informative_rows, rest = coefficients.rows() - rows;
  sums.col(0).setZero();
  for (Index k = 1; k < classes(); ++k) {
    coefficients.col(k) -= coefficients.col(0);
    sums.col(k).setConstant(coefficients.col(k).tail(rest).dot(study_->totals.tail(rest)) /
                            sums.rows());
  }
  study_->add_products(coefficients, sums);
  return coefficients.col(0).dot(study_->totals);
}

Membership Conditional::gather(Matrix weights) const {
  if (!exchangeable_) return {std::move(weights), {}};
  const Index rows = study_->informative_rows, rest = study_->cells.rows() - rows;
  Matrix pooled = Matrix::Zero(rows + rest, classes());
  study_->add_pools(weights, pooled);
  pooled.col(0) = weights.row(0).sum() * study_->totals;
  for (Index k = 1; k < classes(); ++k) {
    pooled.col(k).tail(rest) = weights.col(k).mean() * study_->totals.tail(rest);
    pooled.col(0) -= pooled.col(k);
  }
  return {std::move(weights), std::move(pooled)};
}

Totals Conditional::totals(const Membership& membership) {
  const Matrix zero = Matrix::Zero(study_->biomarkers(), classes());
  Totals sums{zero, zero, zero};
  for_each_row(membership, true, [&](const Row cells, Index, Index k, double weight) {
    double *value = &sums.value(0, k), *slope = &sums.slope(0, k), *bend = &sums.bend(0, k);
#pragma omp simd
    for (Index j = 0; j < cells.size; ++j) cells.add_totals(j, weight, value, slope, bend);
  });
  return sums;
}

Effects Conditional::gradient(const Totals& totals) const {
  const Effects about = effects_.rowwise() - parameters_.alpha.transpose();
  return by_effect(totals.slope) - about.lazyProduct(parameters_.precision);
}

void Conditional::slopes(Index subject, Index k, Eigen::Ref<Array> slopes) {
  const Index size = slopes.size();
  double* out = slopes.data();
  if (!exchangeable_) {
    const Row cells = row(subject, k, false);
#pragma omp simd
    for (Index j = 0; j < size; ++j) out[j] = cells.cell(j).slope();
    return;
  }
  if (slope_coefficients_.size() == 0)
    slope_coefficients_ = coefficients({.slope = Matrix::Ones(size, classes())});
  const double *x = &study_->cells(0, subject), *c = &slope_coefficients_(0, k);
#pragma omp simd
  for (Index j = 0; j < size; ++j)
    out[j] = c[j] * x[j] + c[size + j] * x[size + j] + c[2 * size + j] * x[2 * size + j] +
             c[3 * size + j] * x[3 * size + j];
}

Adjoint Conditional::zero_adjoint() const {
  return {Matrix::Zero(study_->biomarkers(), classes()), Vector::Zero(parameters_.point.size())};
}

void Conditional::add_row(const Row& row, Index subject, Index k, double weight, double value,
                          const double* slope, const double* bend, Adjoint& adjoint) {
  const Row cells = row;
  double *mu = first_.data(), *odds = second_.data(), eta1 = 0, log_tau = 0, xi = 0;
#pragma omp simd reduction(+ : eta1, log_tau, xi)
  for (Index j = 0; j < cells.size; ++j)
    cells.differentiate(j, weight * value, weight * slope[j], weight * bend[j], mu[j], odds[j],
                        eta1, log_tau, xi);
  adjoint.means.col(k) += first_.matrix();
  adjoint.score.segment<4>(kEta0) += Eigen::Vector4d(second_.sum(), eta1, log_tau, xi);
  if (exchangeable_) return;
  const Design& design = study_->design;
  design.level.add_gradient(subject, first_, adjoint.score.segment(kLambda, design.level.size()));
  design.detection.add_gradient(
      subject, second_ *= parameters_.eta1,
      adjoint.score.segment(parameters_.at.zeta, design.detection.size()));
}

void Conditional::add_derivatives(const Membership& membership, const Blends& blends,
                                  Adjoint& adjoint) {
  for_each_row(membership, false, [&](const Row& cells, Index i, Index k, double weight) {
    add_row(cells, i, k, weight, blends.value, column(blends.slope, k), column(blends.bend, k),
            adjoint);
  });
}

void Conditional::add_derivatives(Index subject, Index k, const Array& coefficients,
                                  Adjoint& adjoint) {
  const double* c = coefficients.data();
  if (!exchangeable_)
    return add_row(row(subject, k, false), subject, k, 1, 0, c, zeros_.data(), adjoint);
  if (adjoint.pooled.size() == 0) adjoint.pooled.setZero(study_->cells.rows(), classes());
  const Index size = coefficients.size();
  const double* x = &study_->cells(0, subject);
  double* pool = &adjoint.pooled(0, k);
#pragma omp simd
  for (Index j = 0; j < size; ++j) {
#pragma GCC unroll 4
    for (int s = 0; s < kStatistics; ++s) pool[s * size + j] += c[j] * x[s * size + j];
  }
}

void Conditional::finish(Adjoint& adjoint) {
  if (adjoint.pooled.size() == 0) return;
  const Membership pending{{}, std::exchange(adjoint.pooled, {})};
  add_derivatives(pending, {.slope = Matrix::Ones(study_->biomarkers(), classes())}, adjoint);
}

void Conditional::add_information(const Membership& membership, Matrix& information) {
  for_each_row(membership, false, [&](const Row cells, Index, Index, double weight) {
    double a0 = 0, a1 = 0, a2 = 0, b0 = 0, b1 = 0, b2 = 0;
#pragma omp simd reduction(+ : a0, a1, a2, b0, b1, b2)
    for (Index j = 0; j < cells.size; ++j) {
      const double mu = cells.site(j).mu, h = cells.site(j).h, chance = cells.site(j).chance;
      const double a = cells.counts(j).observed * chance * (1 - chance);
      const double b = 2 * cells.counts(j).detected;
      a0 += a, a1 += a * h, a2 += a * h * h, b0 += b, b1 += b * mu, b2 += b * mu * mu;
    }
    information.block<2, 2>(kEta0, kEta0) += weight * PairMatrix{{a0, a1}, {a1, a2}};
    information.block<2, 2>(kLogTau, kLogTau) += weight * PairMatrix{{b0, b1}, {b1, b2}};
  });
}

}  // namespace condlca::joint
