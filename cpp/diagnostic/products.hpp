// The one hot loop. For each pattern it sums, over lanes, a product of rows of a table:
//
//   total(pattern) = sum_lane weight[lane] * prod_factor table(row(pattern, factor), lane).
//
// Lanes are classes in the mixture and nodes in a random effect. The gradient needs only the
// expected count of subjects in each cell of the table, and a Gibbs sweep only a draw of it.
#pragma once

#include <memory>

#include "diagnostic/patterns.hpp"
#include "numerics/pack.hpp"
#include "numerics/random.hpp"

namespace condlca {

// Plain products are faster. Logarithms serve when they would underflow.
enum class Scale { linear, log };

// No probability in a table is less, so that ratios and logarithms stay finite.
inline constexpr double kLeastProbability = 1e-300;

// A packed sum that is less may have lost terms to underflow.
inline constexpr float kLeastPackedProbability = 1e-32f;

// Turns probabilities into their form on `scale`, in place.
void put_on_scale(Scale scale, double* values, Index size);

// Tables are this wide, to fill whole vector registers.
constexpr Index padded_lanes(Index lanes) { return lanes <= 4 ? 4 : (lanes + 7) / 8 * 8; }

class Products {
 public:
  Products() = default;

  // The factors of a pattern are its results on `tests`, and one row from each of `others`.
  // Results are multiplied ahead in groups of up to `largest_group`, and looked up by group.
  Products(const Results& results, const Tests& tests, const std::vector<const Distinct*>& others,
           int largest_group);

  Index patterns() const { return layout_->patterns; }

  // Row 2k + x is for result x of the k-th test. Row `other_row(k)` begins the k-th other factor.
  Index other_row(Index k) const { return layout_->other_rows[k]; }

  // Sets the number of lanes, leaving the caller to fill `table` and `weights`.
  void reshape(Index lanes, Scale scale);

  // Call once the table is filled, before any of the members below.
  void multiply_groups();

  void sum(double* totals);

  // Fills `allocated` by spreading each pattern's count over the lanes: in proportion, or at random
  // if `random` is given. Also fills `totals`, unless it is null.
  void allocate(const double* counts, Random* random, double* totals);

  // The probability of each lane, given one pattern.
  const Array& lane_probabilities(Index pattern);

  // The sum at a pack of points, a few lanes at a time. Fill the table, whose rows hold `kLanes`
  // packs each, and then add those lanes to `totals`.
  template <int kLanes>
  Pack* packed_table() {
    packed_.resize(kLanes * (layout_->first_group_row + layout_->members.cols()));
    return packed_.data();
  }
  template <int kLanes>
  void add_packed(const double* lane_weights, Pack* totals);

  Table table, allocated;
  Array weights;

 private:
  struct Layout {
    Index patterns, neutral_row, first_group_row;
    std::vector<Index> other_rows;
    Eigen::ArrayXXi members;  // the rows in each group's product, a column per group row
    Eigen::ArrayXXi factors;  // the rows in each pattern's product, a column per pattern
  };

  template <typename Visit>
  void dispatch(Visit visit);
  template <typename Body>
  void for_slices(Index slices, Body body);

  std::shared_ptr<const Layout> layout_;
  Scale scale_ = Scale::linear;
  Array terms_, drawn_;
  std::vector<Table> further_;  // what the slices after the first allocate
  Packs packed_;
};

}  // namespace condlca
