#include "diagnostic/two_level_effect.hpp"

#include "numerics/parallel.hpp"

namespace condlca {
namespace {

constexpr double kMostNodesPerPrecision = 24;  // at each level; the work is their product

}  // namespace

TwoLevelEffect::TwoLevelEffect(Tests tests, Eigen::ArrayXXi loadings, std::vector<int> sizes,
                               int tau)
    : Loadings(std::move(tests), std::move(loadings)), tau_(tau) {
  int first = 0;
  for (const int size : sizes) occasions_.push_back({first, size, {}}), first += size;
}

void TwoLevelEffect::attach(const Results& parts) {
  std::vector<Distinct> rows(occasions_.size());
  std::vector<const Distinct*> factors;
  for (std::size_t o = 0; o < occasions_.size(); ++o) {
    Tests columns = first_tests(occasions_[o].size);
    for (int& column : columns) column += occasions_[o].first;
    rows[o] = distinct_rows(parts, columns);
    occasions_[o].integral = Integral(restrict_to(parts, columns, rows[o]));
    factors.push_back(&rows[o]);
  }
  outers_.assign(classes().back() + 1, {Products(parts, {}, factors, 1), {}});
}

Array TwoLevelEffect::loadings_of(const Values& values, int c, const Occasion& occasion) const {
  return Array::NullaryExpr(occasion.size,
                            [&](Index k) { return values.value[loading(c, occasion.first + k)]; });
}

const Rule& TwoLevelEffect::rule_for(Steepness steepness, double precision) {
  return rules_.choose(steepness, precision, kMostNodesPerPrecision * precision);
}

// Averaging over t smooths each occasion's curves, so b needs fewer nodes than the loadings
// suggest.
const Rule& TwoLevelEffect::outer_rule(double tau, double precision, auto steepness_in) {
  const double blur = square(tau);
  Steepness total;
  for (const Occasion& occasion : occasions_) {
    const auto [curvature, pole] = steepness_in(occasion);
    total.curvature += curvature / (1 + blur * curvature);
    total.pole = std::max(total.pole, pole / (1 + blur * square(pole) / 4));
  }
  return rule_for(total, precision);
}

template <typename Skip, typename Visit>
void TwoLevelEffect::for_each_node(const Values& values, int c, Occasion& occasion, Scale scale,
                                   Skip skip, Visit visit) {
  check_interrupt();
  Integral& integral = occasion.integral;
  const Array loadings = loadings_of(values, c, occasion);
  integral.slopes = loadings * values.value[tau_];
  const Rule& rule = rule_for(Steepness::of(values.link, integral.slopes), values.precision);
  const Array& nodes = outers_[c].nodes;
  for (Index q = 0; q < nodes.size(); ++q) {
    if (skip(q)) continue;
    for (Index k = 0; k < occasion.size; ++k)
      integral.intercepts[k] =
          values.intercept(rate(values, c, occasion.first + k)) + loadings[k] * nodes[q];
    integral.tabulate(values.link, rule, scale);
    visit(q);
  }
}

void TwoLevelEffect::forward(const Values& values, Scale scale, BlockRows factors) {
  for (const int c : classes()) {
    const Rule& rule =
        outer_rule(values.value[tau_], values.precision, [&](const Occasion& occasion) {
          return Steepness::of(values.link, loadings_of(values, c, occasion));
        });
    Products& outer = outers_[c].products;
    outers_[c].nodes = rule.nodes;
    outer.reshape(rule.size(), scale);
    outer.weights = rule.weights;
    put_on_scale(scale, outer.weights.data(), rule.size());
    for (std::size_t o = 0; o < occasions_.size(); ++o) {
      for_each_node(
          values, c, occasions_[o], scale, [](Index) { return false; },
          [&](Index q) {
            const Array& totals = occasions_[o].integral.integrate();
            outer.table.col(q).segment(outer.other_row(o), totals.size()) = totals;
          });
    }
    column_.resize(factors.rows());
    outer.sum(column_.data());
    factors.col(c) = column_;
  }
}

void TwoLevelEffect::forward(const PackedValues& values, int c, Pack* factors) {
  const Pack tau = values.value[tau_];
  for (Occasion& each : occasions_) {
    for (Packs* packs : {&each.intercepts, &each.loadings, &each.shifted, &each.slopes})
      packs->resize(each.size);
    gather(values, c, each.first, each.intercepts, each.loadings);
    for (int k = 0; k < each.size; ++k) each.slopes[k] = each.loadings[k] * tau;
  }
  const Rule& rule = outer_rule(widen(tau).minCoeff(), values.precision, [&](const Occasion& each) {
    return Steepness::of(values.link, each.loadings);
  });
  Products& outer = outers_[c].products;
  Pack* const table = outer.packed_table<1>();
  std::fill_n(factors, outer.patterns(), Pack{});
  for (Index q = 0; q < rule.size(); ++q) {
    check_interrupt();
    for (std::size_t o = 0; o < occasions_.size(); ++o) {
      Occasion& each = occasions_[o];
      for (int k = 0; k < each.size; ++k)
        each.shifted[k] = each.intercepts[k] + each.loadings[k] * as<Pack>(rule.nodes[q]);
      each.integral.integrate(each.shifted, each.slopes,
                              rule_for(Steepness::of(values.link, each.slopes), values.precision),
                              table + outer.other_row(o));
    }
    outer.add_packed<1>(&rule.weights[q], factors);
  }
}

void TwoLevelEffect::backward(Values& values, Scale scale, BlockRows counts) {
  const double tau = values.value[tau_];
  for (const int c : classes()) {
    Products& outer = outers_[c].products;
    column_ = counts.col(c);
    outer.allocate(column_.data(), nullptr, nullptr);
    for (std::size_t o = 0; o < occasions_.size(); ++o) {
      Occasion& occasion = occasions_[o];
      Integral& integral = occasion.integral;
      const auto is_empty = [&](Index q) {
        column_ = outer.allocated.col(q).segment(outer.other_row(o), integral.products.patterns());
        return column_.sum() < 1e-12;
      };
      for_each_node(values, c, occasion, scale, is_empty, [&](Index q) {
        integral.differentiate(column_);
        for (Index k = 0; k < occasion.size; ++k) {
          const int parameter = loading(c, occasion.first + k);
          values.d_intercept[rate(values, c, occasion.first + k)] += integral.d_intercepts[k];
          values.d_value[parameter] +=
              integral.d_intercepts[k] * outers_[c].nodes[q] + integral.d_slopes[k] * tau;
          values.d_value[tau_] += integral.d_slopes[k] * values.value[parameter];
        }
      });
    }
  }
  values.d_value[tau_] += 2 * tau * pull_back_spreads(values, variance(values));
}

void TwoLevelEffect::simulate(const Values& values, int c, Random& random, Subject subject) const {
  if (!replaces_tests(c)) return;
  const double lasting = random.normal();
  for (const Occasion& occasion : occasions_) {
    const double effect = lasting + values.value[tau_] * random.normal();
    for (Index k = 0; k < occasion.size; ++k)
      redraw(values, c, occasion.first + k, effect, random, subject);
  }
}

double TwoLevelEffect::expected_effect(int c, Index part) {
  if (!replaces_tests(c)) return 0;
  return (outers_[c].products.lane_probabilities(part) * outers_[c].nodes).sum();
}

}  // namespace condlca
