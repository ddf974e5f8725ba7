// The class shares of each group of subjects.
#pragma once

#include "diagnostic/values.hpp"

namespace condlca {

// Its parameters form a table with a column for each class but the first, starting at `first`.
// Without covariates there is a row per group, and each entry is its class's fraction of what the
// higher classes leave. With them there is a row per covariate: a multinomial logit against class
// 0.
class Shares {
 public:
  Shares(int first, Index groups, RowMatrix covariates)
      : first_(first),
        groups_(groups),
        covariates_(std::make_shared<const RowMatrix>(std::move(covariates))) {}

  bool regressed() const { return covariates_->size() > 0; }
  Index groups() const { return groups_; }
  Index parameter(const auto& values, Index row, int c) const {
    return first_ + row * (values.classes - 1) + c - 1;
  }

  void prepare(const Values& values);
  const Table& table() const { return shares_; }  // groups by classes

  void prepare(const PackedValues& values);
  Pack packed(Index group, int c) const { return packed_[c * groups_ + group]; }

  // `counts` holds the expected number of subjects by group and class.
  void backward(Values& values, const Table& counts) const;
  void add_information(const Values& values, const Table& counts, Array& information) const;

  // Rewrites the parameters in `renumbered` so that class c takes over from class order[c].
  void renumber(const Values& values, const std::vector<int>& order, Array& renumbered) const;

 private:
  // Calls set(group, c, share) for the shares without covariates.
  void break_sticks(const auto& values, auto whole, auto set) const;

  int first_;
  Index groups_;
  std::shared_ptr<const RowMatrix> covariates_;
  Table shares_;
  Packs packed_;
};

}  // namespace condlca
