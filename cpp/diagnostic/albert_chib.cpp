#include "diagnostic/albert_chib.hpp"

#include <algorithm>

#include "numerics/truncated_normal.hpp"

namespace condlca {
namespace {

// The normal prior under which a coefficient is proposed: its own, if that is one.
struct Working {
  double mean, precision;

  static Working of(const Prior& prior) {
    return prior.kind == Prior::Kind::normal ? Working{prior.a, 1 / square(prior.b)}
                                             : Working{0, 0.25};
  }
  double log_density(double x) const { return -precision * square(x - mean) / 2; }
};

// The true priors over the working ones, as densities of the loading and of the intercept.
double log_ratio_of_loading(const Parameter& parameter, double loading) {
  const auto& [kind, a, b, lower, upper] = parameter.prior;
  if (!(loading > 0) && parameter.domain == Domain::positive) return -kInfinity;
  if (kind != Prior::Kind::student) return 0;
  return -(a + 1) / 2 * std::log1p(square(loading / b) / a) -
         Working::of(parameter.prior).log_density(loading);
}

double log_ratio_of_intercept(const Prior& prior, double intercept, double loading) {
  if (prior.kind != Prior::Kind::beta) return 0;
  const double spread = std::hypot(1, loading);
  const auto [below, above, density] = normal_tails(intercept / spread);
  if (below < prior.lower || below > prior.upper || density == 0) return -kInfinity;
  return (prior.a - 1) * std::log(below) + (prior.b - 1) * std::log(above) +
         std::log(density / spread) - Working::of(prior).log_density(intercept);
}

}  // namespace

// A loading that is fixed, or acts on a fixed rate, is no regression and is left to other moves.
AlbertChib::AlbertChib(const Density& density, std::size_t block) : block_(block) {
  const auto& effect = std::get<RandomEffect>(density.likelihood.blocks()[block]);
  std::map<int, std::vector<Cell>> by_loading;
  for (const int c : effect.classes())
    for (Index k = 0; k < std::ssize(effect.tests()); ++k)
      by_loading[effect.loading(c, k)].push_back({c, k, effect.rate(density.values, c, k)});
  for (auto& [loading, cells] : by_loading)
    if (density.parameter(loading).free() && std::ranges::all_of(cells, [&](const Cell& cell) {
          return density.parameter(cell.rate).free();
        }))
      regressions_.push_back({loading, std::move(cells)});
}

void AlbertChib::mark_moved(std::vector<bool>& moved) const {
  for (const auto& [loading, cells] : regressions_) {
    moved[loading] = true;
    for (const Cell& cell : cells) moved[cell.rate] = true;
  }
}

// Subjects with the same result at the same node of b are alike, so only their number is known.
void AlbertChib::sum_latents(const Integral& integral, Cell& cell, Random& random) {
  constexpr Index kBatch = 512;
  for (Array* each : {&latents_, &effects_, &signs_}) each->resize(kBatch);
  cell.n = cell.b = cell.bb = cell.z = cell.zb = 0;
  Index filled = 0;
  const auto flush = [&] {
    check_interrupt();
    truncated_normal(latents_.head(filled), random);
    const auto z = latents_.head(filled) * signs_.head(filled);
    cell.z += z.sum(), cell.zb += (z * effects_.head(filled)).sum();
    filled = 0;
  };
  for (const int result : {0, 1}) {
    for (Index q = 0; q < integral.nodes().size(); ++q) {
      const double b = integral.nodes()[q],
                   count = integral.products.allocated(2 * cell.position + result, q);
      const double sign = 2 * result - 1,
                   mean = integral.intercepts[cell.position] + integral.slopes[cell.position] * b;
      cell.n += count, cell.b += count * b, cell.bb += count * b * b;
      for (auto left = static_cast<Index>(count); left > 0; --left) {
        latents_[filled] = sign * mean, effects_[filled] = b, signs_[filled] = sign;
        if (++filled == kBatch) flush();
      }
    }
  }
  flush();
}

// The loading with the intercepts integrated out, and then each intercept given it.
void AlbertChib::regress(const Density& density, const Regression& regression, Random& random,
                         Array& next) const {
  const Parameter& parameter = density.parameter(regression.loading);
  const Working own = Working::of(parameter.prior);
  double precision = own.precision, pull = own.precision * own.mean;
  for (const Cell& cell : regression.cells) {
    const Working prior = Working::of(density.parameter(cell.rate).prior);
    precision += cell.bb - square(cell.b) / (cell.n + prior.precision);
    pull += cell.zb - cell.b * (cell.z + prior.precision * prior.mean) / (cell.n + prior.precision);
  }
  const double loading = pull / precision + random.normal() / std::sqrt(precision),
               old_loading = next[regression.loading];
  double log_ratio =
      log_ratio_of_loading(parameter, loading) - log_ratio_of_loading(parameter, old_loading);

  std::vector<double> intercepts;
  for (const Cell& cell : regression.cells) {
    const Prior& prior = density.parameter(cell.rate).prior;
    const auto [mean, weight] = Working::of(prior);
    intercepts.push_back((cell.z + weight * mean - loading * cell.b) / (cell.n + weight) +
                         random.normal() / std::sqrt(cell.n + weight));
    log_ratio += log_ratio_of_intercept(prior, intercepts.back(), loading) -
                 log_ratio_of_intercept(prior, density.values.intercept(cell.rate), old_loading);
  }
  if (!(std::log(random.uniform()) < log_ratio)) return;
  next[regression.loading] = loading;
  for (std::size_t k = 0; k < intercepts.size(); ++k)
    next[regression.cells[k].rate] = intercepts[k] / std::hypot(1, loading);
}

void AlbertChib::draw(Density& density, Random& random, Array& next) {
  auto& effect = std::get<RandomEffect>(density.likelihood.blocks()[block_]);
  for (const int c : effect.classes()) {
    counts_ = density.likelihood.block_counts(block_).col(c);
    effect.integral(c).products.allocate(counts_.data(), &random, nullptr);
  }
  for (Regression& regression : regressions_) {
    for (Cell& cell : regression.cells) sum_latents(effect.integral(cell.c), cell, random);
    regress(density, regression, random, next);
  }
}

}  // namespace condlca
