// The derivatives of a Conditional, in the effects and in the parameters.
#include <utility>

#include "joint/conditional.hpp"
#include "joint/row.hpp"

namespace condlca::joint {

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
