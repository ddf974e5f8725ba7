#include "diagnostic/products.hpp"

#include <algorithm>
#include <array>

#include "numerics/elementary.hpp"
#include "numerics/parallel.hpp"

namespace condlca {
namespace {

// The group size that needs the fewest multiplications, in the groups and in the patterns together.
int cheapest_group(Index patterns, bool any_missing, int largest) {
  int best = 1;
  double least = patterns;
  for (int size = 2; size <= largest; ++size) {
    const double rows = std::min<double>(patterns, std::pow(any_missing ? 2.6 : 2, size));
    const double per_test = (patterns + rows * (size + 1)) / size;
    if (per_test < least) least = per_test, best = size;
  }
  return best;
}

// The loops, with the scale and the narrow widths known at compile time.
template <Scale kScale, int kLanes>
struct Kernel {
  Index dynamic_lanes;
  Index lanes() const { return kLanes == Eigen::Dynamic ? dynamic_lanes : kLanes; }

  template <int kWidth>
  using Pack = Eigen::Array<double, kWidth, 1>;

  template <typename Body>
  [[gnu::always_inline]] void for_packs(Body body) const {
    if constexpr (kLanes != Eigen::Dynamic) {
      body(Pack<kLanes>(), 0);
    } else {
      Index lane = 0;
      for (; lane + 16 <= lanes(); lane += 16) body(Pack<16>(), lane);
      if (lane < lanes()) body(Pack<8>(), lane);
    }
  }

  // Writes first * (product of `rows`) to `out` and returns its sum.
  [[gnu::always_inline]] double multiply(const double* first, const double* table, const int* rows,
                                         Index count, double* out) const {
    Pack<4> sum = Pack<4>::Zero();
    for_packs([&]<typename P>(P product, Index lane) {
      product = P::Map(first + lane);
      for (Index k = 0; k < count; ++k) {
        const auto factor = P::Map(table + rows[k] * lanes() + lane);
        if constexpr (kScale == Scale::linear)
          product *= factor;
        else
          product += factor;
      }
      P::Map(out + lane) = product;
      for (int k = 0; k < product.size(); k += 4) sum += product.template segment<4>(k);
    });
    return sum.sum();
  }

  // Leaves numbers in proportion to one pattern's terms in `terms`, and returns their sum.
  [[gnu::always_inline]] double terms(const double* weights, const double* table, const int* rows,
                                      Index count, double* terms, double* total) const {
    double sum = multiply(weights, table, rows, count, terms);
    if constexpr (kScale == Scale::log) {
      const double top = Array::Map(terms, lanes()).maxCoeff();
      sum = 0;
#pragma omp simd reduction(+ : sum)
      for (Index lane = 0; lane < lanes(); ++lane)
        sum += terms[lane] = inline_exp(terms[lane] - top);
      if (total) *total = top + inline_log(sum);
    } else if (total) {
      *total = sum;
    }
    return sum;
  }

  [[gnu::always_inline]] void add(const double* amounts, double multiple, const int* rows,
                                  Index count, double* table) const {
    for_packs([&]<typename P>(P amount, Index lane) {
      amount = multiple * P::Map(amounts + lane);
      for (Index k = 0; k < count; ++k) P::Map(table + rows[k] * lanes() + lane) += amount;
    });
  }
};

constexpr Index kSlice = 1 << 12, kMostTables = 32;

// A power of two, which shares out evenly.
Index slices_for(Index patterns, Index least_size) {
  return std::bit_floor(std::max<std::size_t>(patterns / least_size, 1));
}

}  // namespace

void put_on_scale(Scale scale, double* values, Index size) {
  if (scale == Scale::linear) return;
#pragma omp simd
  for (Index i = 0; i < size; ++i) values[i] = values[i] > 0 ? inline_log(values[i]) : -1e200;
}

Products::Products(const Results& results, const Tests& tests,
                   const std::vector<const Distinct*>& others, int largest_group) {
  const Index count = tests.size(), patterns = results.rows();
  Layout layout{patterns, 2 * count, 2 * count + 1, {}, {}, {}};
  const auto leaf = [&](Index pattern, Index k) {
    const int result = results(pattern, tests[k]);
    return static_cast<int>(result == kMissing ? layout.neutral_row : 2 * k + result);
  };
  const bool many_missing = 20 * (results.array() == kMissing).count() > results.size();
  const int largest = cheapest_group(patterns, many_missing, largest_group);
  const Index groups = (count + largest - 1) / largest;
  const Index group_size = groups == 0 ? 1 : (count + groups - 1) / groups;
  Eigen::ArrayXXi factors(patterns, groups + others.size());

  for (std::size_t k = 0; k < others.size(); ++k) {
    layout.other_rows.push_back(layout.first_group_row);
    factors.col(groups + k) = others[k]->index + static_cast<int>(layout.first_group_row);
    layout.first_group_row += others[k]->size();
  }
  std::vector<int> members;
  for (Index group = 0; group < groups; ++group) {
    const Index begin = group * count / groups, end = (group + 1) * count / groups;
    if (end - begin == 1) {
      for (Index pattern = 0; pattern < patterns; ++pattern)
        factors(pattern, group) = leaf(pattern, begin);
      continue;
    }
    const Distinct rows = distinct_rows(results, {tests.begin() + begin, tests.begin() + end});
    factors.col(group) =
        rows.index + static_cast<int>(layout.first_group_row + members.size() / group_size);
    for (const int pattern : rows.first)
      for (Index k = begin; k < begin + group_size; ++k)
        members.push_back(k < end ? leaf(pattern, k) : layout.neutral_row);
  }
  layout.members = Eigen::ArrayXXi::Map(members.data(), group_size, members.size() / group_size);
  layout.factors = factors.transpose();
  layout_ = std::make_shared<const Layout>(std::move(layout));
}

template <typename Visit>
void Products::dispatch(Visit visit) {
  const Index lanes = table.cols();
  if (scale_ == Scale::log) {
    if (lanes == 4)
      visit(Kernel<Scale::log, 4>{lanes});
    else
      visit(Kernel<Scale::log, Eigen::Dynamic>{lanes});
  } else {
    if (lanes == 4)
      visit(Kernel<Scale::linear, 4>{lanes});
    else if (lanes == 8)
      visit(Kernel<Scale::linear, 8>{lanes});
    else
      visit(Kernel<Scale::linear, Eigen::Dynamic>{lanes});
  }
}

void Products::reshape(Index lanes, Scale scale) {
  scale_ = scale;
  table.resize(layout_->first_group_row + layout_->members.cols(), lanes);
  weights.resize(lanes), terms_.resize(lanes);
  table.row(layout_->neutral_row).setConstant(scale == Scale::linear ? 1 : 0);
}

void Products::multiply_groups() {
  dispatch([&](const auto kernel) {
    const auto& members = layout_->members;
    double* const cells = table.data();
    for (Index k = 0; k < members.cols(); ++k)
      kernel.multiply(cells + members(0, k) * kernel.lanes(), cells, &members(0, k) + 1,
                      members.rows() - 1, cells + (layout_->first_group_row + k) * kernel.lanes());
  });
}

// Calls body(slice, begin, end, scratch for the terms) for even slices of the patterns, in
// parallel.
template <typename Body>
void Products::for_slices(Index slices, Body body) {
  if (slices == 1) return body(0, 0, patterns(), terms_);
  parallel_for(slices, [&](Index slice, int) {
    Array terms(terms_.size());
    body(slice, slice * patterns() / slices, (slice + 1) * patterns() / slices, terms);
  });
}

void Products::sum(double* totals) {
  dispatch([&](const auto kernel) {
    for_slices(slices_for(patterns(), kSlice), [&](Index, Index begin, Index end, Array& scratch) {
      const Index count = layout_->factors.rows();
      const int* rows = layout_->factors.data() + begin * count;
      const double *const first = weights.data(), *const cells = table.data();
      double* const terms = scratch.data();
      for (Index pattern = begin; pattern < end; ++pattern, rows += count)
        kernel.terms(first, cells, rows, count, terms, totals + pattern);
    });
  });
}

// Each slice fills a table of its own, and these are added in order, whatever the number of
// threads.
void Products::allocate(const double* counts, Random* random, double* totals) {
  const Index slices =
      random ? 1
             : std::min(slices_for(patterns(), std::max(kSlice, 8 * table.rows())), kMostTables);
  further_.resize(slices - 1);
  if (random) drawn_.resize(table.cols());
  dispatch([&](const auto kernel) {
    for_slices(slices, [&](Index slice, Index begin, Index end, Array& scratch) {
      const Index count = layout_->factors.rows();
      const int* rows = layout_->factors.data() + begin * count;
      const double *const first = weights.data(), *const cells = table.data();
      Table& own = slice == 0 ? allocated : further_[slice - 1];
      double *const terms = scratch.data(), *const sums =
                                                own.setZero(table.rows(), table.cols()).data();
      for (Index pattern = begin; pattern < end; ++pattern, rows += count) {
        if ((pattern + 1) % kSlice == 0) check_interrupt();
        if (!totals && counts[pattern] < 1e-18) continue;
        const double sum =
            kernel.terms(first, cells, rows, count, terms, totals ? totals + pattern : nullptr);
        if (!(sum > kLeastProbability)) continue;
        if (random) {
          random->multinomial(static_cast<std::int64_t>(counts[pattern]), scratch, drawn_);
          kernel.add(drawn_.data(), 1, rows, count, sums);
        } else {
          kernel.add(terms, counts[pattern] / sum, rows, count, sums);
        }
      }
    });
    for (const Table& each : further_) allocated += each;
    double* const sums = allocated.data();
    const auto& members = layout_->members;
    for (Index k = 0; k < members.cols(); ++k)
      kernel.add(sums + (layout_->first_group_row + k) * kernel.lanes(), 1, &members(0, k),
                 members.rows(), sums);
  });
}

template <int kLanes>
void Products::add_packed(const double* lane_weights, Pack* totals) {
  using Row = std::array<Pack, kLanes>;
  Pack* const cells = packed_.data();
  const auto product_of = [cells](const int* rows, Index count) {
    Row product;
    for (int lane = 0; lane < kLanes; ++lane) product[lane] = cells[rows[0] * kLanes + lane];
    for (Index k = 1; k < count; ++k)
      for (int lane = 0; lane < kLanes; ++lane) product[lane] *= cells[rows[k] * kLanes + lane];
    return product;
  };
  const auto& [patterns, neutral_row, first_group_row, other_rows, members, factors] = *layout_;
  Row weight;
  for (int lane = 0; lane < kLanes; ++lane)
    weight[lane] = as<Pack>(lane_weights[lane]), cells[neutral_row * kLanes + lane] = as<Pack>(1);

  const Index group_size = members.rows(), count = factors.rows();
  const int* rows = members.data();
  for (Index row = first_group_row, end = row + members.cols(); row < end;
       ++row, rows += group_size) {
    const Row product = product_of(rows, group_size);
    for (int lane = 0; lane < kLanes; ++lane) cells[row * kLanes + lane] = product[lane];
  }
  rows = factors.data();
  for (Pack* const end = totals + patterns; totals < end; ++totals, rows += count) {
    const Row product = product_of(rows, count);
    Pack total = *totals;
    for (int lane = 0; lane < kLanes; ++lane) total += weight[lane] * product[lane];
    *totals = total;
  }
}

template void Products::add_packed<1>(const double*, Pack*);
template void Products::add_packed<4>(const double*, Pack*);

const Array& Products::lane_probabilities(Index pattern) {
  dispatch([&](const auto kernel) {
    const Index count = layout_->factors.rows();
    const double sum =
        kernel.terms(weights.data(), table.data(), layout_->factors.data() + pattern * count, count,
                     terms_.data(), nullptr);
    terms_ *= 1 / std::max(sum, kLeastProbability);
  });
  return terms_;
}

}  // namespace condlca
