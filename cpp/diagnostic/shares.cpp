#include "diagnostic/shares.hpp"

namespace condlca {

void Shares::break_sticks(const auto& values, auto whole, auto set) const {
  for (Index group = 0; group < groups_; ++group) {
    auto rest = whole;
    for (int c = values.classes - 1; c > 0; --c) {
      set(group, c, rest * values.below[parameter(values, group, c)]);
      rest *= values.above[parameter(values, group, c)];
    }
    set(group, 0, rest);
  }
}

void Shares::prepare(const Values& values) {
  const int classes = values.classes;
  shares_.resize(groups_, classes);
  if (regressed()) {
    const auto coefficients =
        RowMatrix::Map(values.value.data() + first_, covariates_->cols(), classes - 1);
    shares_.col(0).setZero();
    for (int c = 1; c < classes; ++c)
      shares_.col(c) = (*covariates_ * Vector(coefficients.col(c - 1))).array();
    shares_.colwise() -= Array(shares_.rowwise().maxCoeff());
    shares_ = shares_.exp() + kLeastProbability;
    shares_.colwise() /= Array(shares_.rowwise().sum());
    return;
  }
  break_sticks(values, 1., [&](Index group, int c, double share) { shares_(group, c) = share; });
}

void Shares::prepare(const PackedValues& values) {
  packed_.resize(values.classes * groups_);
  const auto share = [&](Index group, int c) -> Pack& { return packed_[c * groups_ + group]; };
  if (!regressed())
    return break_sticks(values, as<Pack>(1),
                        [&](Index group, int c, Pack size) { share(group, c) = size; });
  for (Index group = 0; group < groups_; ++group) {
    Pack top{}, sum{};
    for (int c = 0; c < values.classes; ++c) {
      Pack predictor{};
      for (Index row = 0; c > 0 && row < covariates_->cols(); ++row)
        predictor += as<Pack>((*covariates_)(group, row)) * values.value[parameter(values, row, c)];
      top = max(top, share(group, c) = predictor);
    }
    for (int c = 0; c < values.classes; ++c)
      sum += share(group, c) = inline_exp(share(group, c) - top);
    for (int c = 0; c < values.classes; ++c) share(group, c) /= sum;
  }
}

void Shares::backward(Values& values, const Table& counts) const {
  if (regressed()) {
    const Array sizes = counts.rowwise().sum();
    auto slopes =
        RowMatrix::Map(values.d_value.data() + first_, covariates_->cols(), values.classes - 1);
    for (int c = 1; c < values.classes; ++c)
      slopes.col(c - 1) +=
          covariates_->transpose() * Vector(counts.col(c) - sizes * shares_.col(c));
    return;
  }
  for (Index group = 0; group < groups_; ++group) {
    double lower = counts(group, 0);
    for (int c = 1; c < values.classes; lower += counts(group, c++))
      values.add_counts(parameter(values, group, c), counts(group, c), lower);
  }
}

void Shares::add_information(const Values& values, const Table& counts, Array& information) const {
  for (int c = 1; c < values.classes; ++c) {
    if (regressed()) {
      const double variance = (counts.col(c) * (1 - shares_.col(c))).sum();
      for (Index row = 0; row < covariates_->cols(); ++row)
        information[parameter(values, row, c)] = variance;
    } else {
      for (Index group = 0; group < groups_; ++group)
        information[parameter(values, group, c)] = counts.row(group).head(c + 1).sum();
    }
  }
}

void Shares::renumber(const Values& values, const std::vector<int>& order,
                      Array& renumbered) const {
  for (Index row = 0; row < (regressed() ? covariates_->cols() : groups_); ++row) {
    const auto coefficient = [&](int c) {
      return c == 0 ? 0 : values.value[parameter(values, row, c)];
    };
    double lower = 0;
    for (int c = 1; c < values.classes; ++c) {
      double& value = renumbered[parameter(values, row, c)];
      if (regressed()) {
        value = coefficient(order[c]) - coefficient(order[0]);
        continue;
      }
      lower += shares_(row, order[c - 1]);
      const double own = shares_(row, order[c]) + kLeastProbability,
                   both = own + lower + kLeastProbability;
      value = values.link == Link::probit
                  ? normal_quantile(own / both, lower / both + kLeastProbability)
                  : std::log(own / (lower + kLeastProbability));
    }
  }
}

}  // namespace condlca
