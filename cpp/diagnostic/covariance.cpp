#include "diagnostic/covariance.hpp"

#include <stdexcept>

namespace condlca {

Covariance::Covariance(Tests tests, int in_class, std::vector<Pair> pairs, Results cells,
                       bool absolute)
    : tests_(std::move(tests)),
      class_(in_class),
      pairs_(std::move(pairs)),
      joint_cells_(std::move(cells)),
      pair_cells_(Results::Constant(4 * pairs_.size(), tests_.size(), kMissing)),
      absolute_(absolute),
      chance_(2, tests_.size()),
      d_log_chance_(2, tests_.size()),
      lowest_(pairs_.size()),
      highest_(pairs_.size()),
      unshrunk_(pairs_.size()),
      d_unshrunk_(pairs_.size()) {
  for (Index row = 0; row < pair_cells_.rows(); ++row) {
    pair_cells_(row, pairs_[row / 4].a) = row % 2;
    pair_cells_(row, pairs_[row / 4].b) = row / 2 % 2;
  }
}

Covariance::Bound Covariance::tighter(const Pair& pair, Bound first, Bound second) const {
  return size_of(pair, first) < size_of(pair, second) ? first : second;
}

template <typename Cell>
double Covariance::correction(const Cell& cell) const {
  double sum = 0;
  for (std::size_t k = 0; k < pairs_.size(); ++k) {
    const int x = cell[pairs_[k].a], y = cell[pairs_[k].b];
    if (x != kMissing && y != kMissing)
      sum += (x == y ? 1 : -1) * unshrunk_[k] / size_of(pairs_[k], {x, y});
  }
  return sum;
}

template <typename Cell>
void Covariance::pull_back(const Cell& cell, double weight) {
  for (std::size_t k = 0; k < pairs_.size(); ++k) {
    const int x = cell[pairs_[k].a], y = cell[pairs_[k].b];
    if (x == kMissing || y == kMissing) continue;
    const double slope = (x == y ? weight : -weight) / size_of(pairs_[k], {x, y});
    d_unshrunk_[k] += slope;
    d_log_chance_(x, pairs_[k].a) -= slope * unshrunk_[k];
    d_log_chance_(y, pairs_[k].b) -= slope * unshrunk_[k];
  }
}

// A cell's probability reaches zero when its strain reaches one.
Covariance::Worst Covariance::most_strained(const Results& cells) const {
  Worst worst{0, 0};
  for (Index row = 0; row < cells.rows(); ++row)
    if (const double strain = -correction(cells.row(row)); strain > worst.strain)
      worst = {row, strain};
  return worst;
}

void Covariance::prepare(Values& values) {
  for (std::size_t j = 0; j < tests_.size(); ++j) {
    const Index rate = values.rate(class_, tests_[j]);
    chance_(0, j) = values.above[rate] + 1e-100, chance_(1, j) = values.below[rate] + 1e-100;
  }
  for (std::size_t k = 0; k < pairs_.size(); ++k) {
    const Pair& pair = pairs_[k];
    lowest_[k] = tighter(pair, {0, 0}, {1, 1}), highest_[k] = tighter(pair, {0, 1}, {1, 0});
    unshrunk_[k] =
        absolute_ ? values.value[pair.parameter]
                  : values.below[pair.parameter] * size_of(pair, highest_[k]) -
                        !pair.positive * values.above[pair.parameter] * size_of(pair, lowest_[k]);
  }
  if (joint_cells_.rows() == 0 && !absolute_) return;
  alone_ = most_strained(pair_cells_), together_ = most_strained(joint_cells_);
  if (!absolute_)
    shrinkage_ = together_.strain > alone_.strain ? alone_.strain / together_.strain : 1;
  else if (std::max(alone_.strain, together_.strain) > 1 + 1e-9)
    throw std::domain_error("the covariances make a probability negative");
}

void Covariance::forward(const Values&, Scale scale, BlockRows factors) const {
  for (Index row = 0; row < parts_.rows(); ++row) {
    double factor = std::max(1 + shrinkage_ * correction(parts_.row(row)), kLeastProbability);
    put_on_scale(scale, &factor, 1);
    factors(row, class_) = factor;
  }
}

Pack Covariance::packed_correction(const Results& cells, Index row) const {
  Pack sum{};
  for (std::size_t k = 0; k < pairs_.size(); ++k) {
    const int x = cells(row, pairs_[k].a), y = cells(row, pairs_[k].b);
    if (x != kMissing && y != kMissing) sum += terms_[4 * k + 2 * y + x];
  }
  return sum;
}

void Covariance::prepare(PackedValues& values) {
  const auto chance = [&](int x, int j) {  // a product of two must not underflow
    return (x ? values.below : values.above)[values.rate(class_, tests_[j])] + 1e-18f;
  };
  terms_.clear();
  for (const Pair& pair : pairs_) {
    const auto size = [&](int x, int y) { return chance(x, pair.a) * chance(y, pair.b); };
    Pack covariance = values.below[pair.parameter] * min(size(0, 1), size(1, 0));
    if (!pair.positive) covariance -= values.above[pair.parameter] * min(size(0, 0), size(1, 1));
    for (const int y : {0, 1})
      for (const int x : {0, 1}) terms_.push_back((x == y ? covariance : -covariance) / size(x, y));
  }
  Pack alone{}, together{};
  for (const Pack term : terms_) alone = max(alone, -term);
  for (Index row = 0; row < joint_cells_.rows(); ++row)
    together = max(together, -packed_correction(joint_cells_, row));
  packed_shrinkage_ = together > alone ? alone / together : 1;
}

void Covariance::forward(const PackedValues&, int, Pack* factors) const {
  for (Index row = 0; row < parts_.rows(); ++row)
    factors[row] = 1 + packed_shrinkage_ * packed_correction(parts_, row);
}

void Covariance::backward(Values& values, Scale, BlockRows counts) {
  d_log_chance_.setZero(), d_unshrunk_.setZero();
  double d_log_shrinkage = 0;
  for (Index row = 0; row < parts_.rows(); ++row) {
    const double sum = correction(parts_.row(row));
    const double weight = shrinkage_ * counts(row, class_) / std::max(1 + shrinkage_ * sum, 1e-100);
    pull_back(parts_.row(row), weight);
    d_log_shrinkage += weight * sum;
  }
  if (shrinkage_ < 1) {
    pull_back(pair_cells_.row(alone_.cell), -d_log_shrinkage / alone_.strain);
    pull_back(joint_cells_.row(together_.cell), d_log_shrinkage / together_.strain);
  }
  for (std::size_t k = 0; k < pairs_.size(); ++k) {
    const Pair& pair = pairs_[k];
    const auto pull_back_bound = [&](Bound bound, double amount) {
      d_log_chance_(bound.x, pair.a) += amount, d_log_chance_(bound.y, pair.b) += amount;
    };
    const double high = d_unshrunk_[k] * size_of(pair, highest_[k]);
    const double low = -d_unshrunk_[k] * !pair.positive * size_of(pair, lowest_[k]);
    values.d_value[pair.parameter] += (high - low) * values.density[pair.parameter];
    pull_back_bound(highest_[k], high * values.below[pair.parameter]);
    pull_back_bound(lowest_[k], low * values.above[pair.parameter]);
  }
  for (std::size_t j = 0; j < tests_.size(); ++j)
    values.add_counts(values.rate(class_, tests_[j]), d_log_chance_(1, j), d_log_chance_(0, j));
}

void Covariance::report(const Values&, Vector& reported) const {
  for (std::size_t k = 0; k < pairs_.size(); ++k)
    reported[pairs_[k].parameter] = shrinkage_ * unshrunk_[k];
}

// One test after another: the margin over the tests drawn so far has the same form as the whole.
void Covariance::simulate(const Values&, int c, Random& random, Subject subject) const {
  if (c != class_) return;
  std::vector<int> cell(tests_.size(), kMissing);
  for (std::size_t j = 0; j < tests_.size(); ++j) {
    if (subject[tests_[j]] == kMissing) continue;
    const double before = 1 + shrinkage_ * correction(cell);
    cell[j] = 1;
    const double positive = chance_(1, j) * (1 + shrinkage_ * correction(cell));
    subject[tests_[j]] = cell[j] = random.uniform() * before < positive;
  }
}

}  // namespace condlca
