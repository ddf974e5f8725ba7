#include "diagnostic/integral.hpp"

#include "diagnostic/node_rules.hpp"

namespace condlca {

Integral::Integral(const Results& patterns)
    : intercepts(patterns.cols()),
      slopes(patterns.cols()),
      d_intercepts(patterns.cols()),
      d_slopes(patterns.cols()),
      products(patterns, first_tests(patterns.cols()), {}, /*largest_group=*/6),
      totals_(patterns.rows()) {}

void Integral::tabulate(Link link, const Rule& rule, Scale scale) {
  const Index tests = slopes.size(), lanes = rule.size();
  nodes_ = rule.nodes;
  for (Table* each : {&predictors_, &below_, &above_, &density_}) each->resize(tests, lanes);
  for (Index j = 0; j < tests; ++j) predictors_.row(j) = intercepts[j] + slopes[j] * nodes_;
  apply_link(link, predictors_.data(), predictors_.size(), below_.data(), above_.data(),
             density_.data());

  products.reshape(lanes, scale);
  products.weights = rule.weights;
  for (Index j = 0; j < tests; ++j) {
    products.table.row(2 * j) = above_.row(j);
    products.table.row(2 * j + 1) = below_.row(j);
  }
  put_on_scale(scale, products.weights.data(), lanes);
  put_on_scale(scale, products.table.data(), 2 * tests * lanes);
  products.multiply_groups();
}

const Array& Integral::integrate() {
  products.sum(totals_.data());
  return totals_;
}

void Integral::differentiate(const Array& counts) {
  products.allocate(counts.data(), nullptr, nullptr);
  const Index lanes = nodes_.size();
  const double* const node = nodes_.data();
  for (Index j = 0; j < slopes.size(); ++j) {
    const double *negatives = &products.allocated(2 * j, 0), *positives = negatives + lanes;
    const double *below = &below_(j, 0), *above = &above_(j, 0), *density = &density_(j, 0);
    double level = 0, tilt = 0;
#pragma omp simd reduction(+ : level, tilt)
    for (Index q = 0; q < lanes; ++q) {
      const double score =
          density[q] / (below[q] * above[q]) * (positives[q] * above[q] - negatives[q] * below[q]);
      level += score, tilt += score * node[q];
    }
    d_intercepts[j] = level, d_slopes[j] = tilt;
  }
}

double marginal_rate(Link link, double intercept, double slope) {
  if (link == Link::probit) return normal_cdf(intercept / std::hypot(1, slope));
  thread_local NodeRules rules;
  const Rule& rule = rules.choose(Steepness::of(link, Array::Constant(1, slope)), 25, 4096);
  return (rule.weights / (1 + (-intercept - slope * rule.nodes).exp())).sum();
}

}  // namespace condlca
