// The rows of cells that the passes of a Conditional run along.
#pragma once

#include "joint/conditional.hpp"

namespace condlca::joint {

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

// visit(cells, subject, class, weight); a pool stands in for subject 0, having no covariates.
template <typename Visit>
void Conditional::for_each_row(const Membership& membership, bool with_value, Visit visit) {
  constexpr double kNegligibleWeight = 1e-15;
  for (Index i = 0; i < (exchangeable_ ? 1 : study_->subjects()); ++i)
    for (Index k = 0; k < classes(); ++k) {
      const double weight = exchangeable_ ? 1 : membership.weights(i, k);
      if (std::abs(weight) < kNegligibleWeight) continue;
      visit(
          exchangeable_ ? view(sites_[k], membership.pooled.col(k).data()) : row(i, k, with_value),
          i, k, weight);
    }
}

}  // namespace condlca::joint
