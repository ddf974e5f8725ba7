// P(x) = sum_c share_c * prod_tests p(x_j | c) * prod_blocks P_block(x_block | c), over patterns.
#pragma once

#include <variant>

#include "diagnostic/covariance.hpp"
#include "diagnostic/random_effect.hpp"
#include "diagnostic/shares.hpp"
#include "diagnostic/two_level_effect.hpp"

namespace condlca {

template <BlockKind... Kinds>
using OneOf = std::variant<Kinds...>;
using Block = OneOf<RandomEffect, TwoLevelEffect, Covariance>;

class Likelihood {
 public:
  Likelihood(Patterns patterns, int classes, Shares shares, std::vector<Block> blocks);

  // Comes first at each new point.
  void prepare(Values& values);

  // The log-likelihood. With `allocate`, subjects are also spread over the classes: in proportion,
  // or at random if `random` is given.
  double forward(const Values& values, bool allocate, Random* random = nullptr);

  // The same at a pack of points, if `packable`. NaN where a pattern's probability is too small.
  bool packable() const;
  void prepare(PackedValues& values);
  WidePack forward(const PackedValues& values);

  // Adds to the derivatives in `values`; follows a proportional allocation.
  void backward(Values& values);

  // The rest follow `forward`.
  const Array& log_probabilities() const { return log_probabilities_; }
  const Array& class_probabilities(Index pattern) { return products_.lane_probabilities(pattern); }
  const Table& class_counts() const { return class_counts_; }  // by group
  BlockRows block_counts(std::size_t block) { return rows_of(block, products_.allocated); }

  // Calls visit(rate, positives, negatives) for each rate that no block stands in for.
  template <typename Visit>
  void for_each_plain_rate(const Values& values, Visit visit) const {
    for (const auto [c, k] : fixed_->plain_cells)
      visit(values.rate(c, fixed_->plain_tests[k]), products_.allocated(2 * k + 1, c),
            products_.allocated(2 * k, c));
  }

  const Patterns& patterns() const { return fixed_->patterns; }
  const Shares& shares() const { return shares_; }
  std::vector<Block>& blocks() { return blocks_; }
  const std::vector<Block>& blocks() const { return blocks_; }
  Index part(std::size_t block, Index pattern) const { return fixed_->parts[block].index[pattern]; }

 private:
  struct Fixed {
    Patterns patterns;
    Distinct strata;  // by group and verified class
    std::vector<Distinct> parts;
    Tests plain_tests;
    std::vector<std::pair<int, int>> plain_cells;  // class, and position in `plain_tests`
  };

  void fill_table(const Values& values);
  BlockRows rows_of(std::size_t block, Table& table) const {
    return table.middleRows(products_.other_row(block + 1), fixed_->parts[block].size());
  }

  std::shared_ptr<const Fixed> fixed_;
  Shares shares_;
  std::vector<Block> blocks_;
  Products products_;
  Scale scale_ = Scale::linear;
  Array log_probabilities_;
  Table class_counts_;
  Packs packed_totals_;
};

}  // namespace condlca
