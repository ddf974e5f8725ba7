#include "inference/convergence.hpp"

#include <algorithm>
#include <vector>

#include "numerics/normal.hpp"
#include "numerics/parallel.hpp"

namespace condlca {
namespace {

struct Ranked {
  double value;
  Index position;
};

// Buckets by value first: draws are smooth enough that this leaves little to sort.
std::vector<Ranked> sorted(const Array& values) {
  const Index count = values.size();
  const double centre = values.mean(), spread = (values - centre).abs().mean() + 1e-300;
  const Array reach = (values - centre) / spread;
  const Eigen::ArrayXi bucket = ((0.5 + 0.5 * reach / (1 + reach.abs())) * (count - 1)).cast<int>();
  std::vector<int> ends(count + 1);
  for (const int b : bucket) ++ends[b + 1];
  for (Index b = 0; b < count; ++b) ends[b + 1] += ends[b];
  std::vector<Ranked> ranked(count);
  for (Index i = 0; i < count; ++i) ranked[ends[bucket[i]]++] = {values[i], i};
  for (Index b = 0, begin = 0; b < count; begin = ends[b++])
    if (ends[b] - begin > 1)
      std::ranges::sort(&ranked[begin], &ranked[0] + ends[b], {}, &Ranked::value);
  return ranked;
}

double quantile(const std::vector<Ranked>& ranked, double level) {
  const double place = level * (ranked.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(ranked[below].value, ranked[below + 1].value, place - below);
}

// The normal quantile of each draw's rank, ties sharing their mean rank.
Array normal_scores(const std::vector<Ranked>& ranked) {
  const Index count = ranked.size();
  Array scores(count);
  for (Index first = 0, end = 0; first < count; first = end) {
    while (end < count && ranked[end].value == ranked[first].value) ++end;
    for (Index i = first; i < end; ++i)
      scores[ranked[i].position] = ((first + end + 1) / 2. - 0.375) / (count + 0.25);
  }
  normal_quantile(scores);
  return scores;
}

// Equally long sequences, one after another.
class Sequences {
 public:
  Sequences(const Array& values, Index count)
      : centred_(values.matrix().reshaped(values.size() / count, count)) {
    const Index length = centred_.rows();
    const Array means = centred_.colwise().mean().transpose();
    centred_.rowwise() -= means.matrix().transpose();
    within_ = centred_.squaredNorm() / (count * (length - 1));
    overall_ =
        within_ * (length - 1) / length + (means - means.mean()).square().sum() / (count - 1);
  }

  double rhat() const { return overall_ > 0 ? std::sqrt(overall_ / within_) : 1; }

  // Sums autocorrelations in pairs while they stay positive and fall (Geyer 1992).
  double ess() const {
    double time = -1, last = kInfinity;
    for (Index lag = 0; lag + 3 < centred_.rows(); lag += 2) {
      check_interrupt();
      const double even = lag == 0 ? 1 : correlation(lag), pair = even + correlation(lag + 1);
      if (!(pair > 0)) {
        time += std::max(even, 0.);
        break;
      }
      time += 2 * (last = std::min(last, pair));
    }
    return centred_.size() / std::max(time, 1 / std::log10(centred_.size()));
  }

 private:
  double correlation(Index lag) const {
    const Index overlap = centred_.rows() - lag;
    double sum = 0;
    for (Index k = 0; k < centred_.cols(); ++k)
      sum += centred_.col(k).head(overlap).dot(centred_.col(k).tail(overlap));
    return 1 - (within_ - sum / centred_.size()) / overall_;
  }

  Matrix centred_;
  double within_, overall_;
};

}  // namespace

RowMatrix summarise_chains(const RowMatrix& draws, Index chains) {
  const Index length = draws.rows() / chains, half = length / 2;
  RowMatrix rows(draws.cols(), 6);
  parallel_for(draws.cols(), [&](Index column, int) {
    Array values(2 * chains * half);
    for (Index k = 0; k < 2 * chains; ++k)
      values.segment(k * half, half) =
          draws.col(column).segment(k / 2 * length + k % 2 * (length - half), half);
    if (!values.allFinite() || values.minCoeff() == values.maxCoeff()) {
      rows.row(column) << 1, draws.rows(), draws.rows(), values[0], values[0], values[0];
      return;
    }
    const std::vector<Ranked> ranked = sorted(values);
    const double median = quantile(ranked, 0.5);
    // Distances from the median are already in order on each side of it.
    std::vector<Ranked> folded = ranked;
    for (Ranked& each : folded) each.value = std::abs(each.value - median);
    const auto middle = folded.begin() + folded.size() / 2;
    std::reverse(folded.begin(), middle);
    std::ranges::inplace_merge(folded, middle, {}, &Ranked::value);

    const Sequences bulk(normal_scores(ranked), 2 * chains),
        tails(normal_scores(folded), 2 * chains);
    rows.row(column) << std::max(bulk.rhat(), tails.rhat()), bulk.ess(),
        Sequences(values, 2 * chains).ess(), quantile(ranked, 0.025), median,
        quantile(ranked, 0.975);
  });
  return rows;
}

}  // namespace condlca
