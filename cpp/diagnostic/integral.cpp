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

void Integral::integrate(const Packs& packed_intercepts, const Packs& packed_slopes,
                         const Rule& rule, Pack* totals) {
  constexpr int kNodes = 4;
  Pack* const table = products.packed_table<kNodes>();
  std::fill_n(totals, products.patterns(), Pack{});
  for (Index first = 0; first < rule.size(); first += kNodes) {
    Pack nodes[kNodes];
    for (int q = 0; q < kNodes; ++q) nodes[q] = as<Pack>(rule.nodes[first + q]);
    for (Index j = 0, tests = packed_slopes.size(); j < tests; ++j) {
      const Pack intercept = packed_intercepts[j], slope = packed_slopes[j];
      for (int q = 0; q < kNodes; ++q) {
        const auto [below, above, density] = normal_tails(intercept + slope * nodes[q]);
        table[2 * j * kNodes + q] = above, table[(2 * j + 1) * kNodes + q] = below;
      }
    }
    products.add_packed<kNodes>(&rule.weights[first], totals);
  }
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
