#include "diagnostic/queries.hpp"

#include <algorithm>

namespace condlca {

RowMatrix report(const Density& density, const RowMatrix& points, const Indices& population,
                 const Array& weights) {
  const Index parameters = density.values.value.size(), classes = density.values.classes;
  RowMatrix rows =
      RowMatrix::Zero(points.rows(), parameters + (population.maxCoeff() + 1) * classes);
  parallel_for_points(density, points, [&](Index i, const Vector& point, Density& copy) {
    copy.move_to(point);
    rows.row(i).head(parameters) = copy.report();
    const Table& shares = copy.likelihood.shares().table();
    for (Index group = 0; group < shares.rows(); ++group)
      for (Index c = 0; c < classes; ++c)
        rows(i, parameters + population[group] * classes + c) += weights[group] * shares(group, c);
  });
  return rows;
}

RowMatrix conditional_rates(const Density& density, const RowMatrix& points, double effect) {
  const Index rates = density.values.rates();
  RowMatrix rows(points.rows(), rates);
  parallel_for_points(density, points, [&](Index i, const Vector& point, Density& copy) {
    copy.move_to(point);
    const Values& values = copy.values;
    Array predictor = values.value.head(rates) * values.spread, unused(2 * rates);
    for (const Block& any : copy.likelihood.blocks()) {
      std::visit(
          [&](const auto& block) {
            if constexpr (requires { block.loading(0, 0); })
              for (const int c : block.classes())
                for (Index k = 0; k < std::ssize(block.tests()); ++k)
                  predictor[block.rate(values, c, k)] += effect * values.value[block.loading(c, k)];
          },
          any);
    }
    apply_link(values.link, predictor.data(), rates, &rows(i, 0), &unused[0], &unused[rates]);
  });
  return rows;
}

RowMatrix log_probabilities(const Density& density, const RowMatrix& points) {
  RowMatrix rows(points.rows(), density.likelihood.patterns().size());
  parallel_for_points(density, points, [&](Index i, const Vector& point, Density& copy) {
    copy.move_to(point);
    copy.likelihood.forward(copy.values, false);
    rows.row(i) = copy.likelihood.log_probabilities();
  });
  return rows;
}

RowMatrix predict(const Density& density, const RowMatrix& points) {
  const Index patterns = density.likelihood.patterns().size(), classes = density.values.classes;
  const Index blocks = density.likelihood.blocks().size(),
              batches = std::min<Index>(points.rows(), 4);
  std::vector<RowMatrix> sums(batches, RowMatrix::Zero(patterns, classes + blocks));
  parallel_for(density, batches, [&](Index batch, Density& copy) {
    Likelihood& likelihood = copy.likelihood;
    for (Index i = batch; i < points.rows(); i += batches) {
      check_interrupt(), add_progress();
      copy.move_to(points.row(i));
      likelihood.forward(copy.values, false);
      for (Index pattern = 0; pattern < patterns; ++pattern) {
        const Array& probabilities = likelihood.class_probabilities(pattern);
        sums[batch].row(pattern).head(classes) += probabilities.head(classes).matrix();
        for (Index b = 0; b < blocks; ++b) {
          std::visit(
              [&](auto& block) {
                if constexpr (requires { block.expected_effect(0, 0); })
                  for (int c = 0; c < classes; ++c)
                    sums[batch](pattern, classes + b) +=
                        probabilities[c] * block.expected_effect(c, likelihood.part(b, pattern));
              },
              likelihood.blocks()[b]);
        }
      }
    }
  });
  for (Index batch = 1; batch < batches; ++batch) sums[0] += sums[batch];
  return sums[0] / points.rows();
}

Simulated simulate(const Density& density, const Vector& point, const Indices& templates,
                   std::uint64_t seed) {
  constexpr Index kChunk = 2048;
  Density model = density;
  model.move_to(point);
  const Values& values = model.values;
  const Likelihood& likelihood = model.likelihood;
  const Patterns& patterns = likelihood.patterns();
  const Index subjects = templates.size();
  Simulated simulated{{subjects, Index{values.tests}}, Indices(subjects)};
  parallel_for((subjects + kChunk - 1) / kChunk, [&](Index chunk, int) {
    Random random(seed, chunk);
    for (Index i = chunk * kChunk; i < std::min(subjects, (chunk + 1) * kChunk); ++i) {
      const auto shares = likelihood.shares().table().row(patterns.group[templates[i]]);
      const int c = simulated.classes[i] = random.category(shares.transpose());
      for (int j = 0; j < values.tests; ++j) {
        const bool done = patterns.results(templates[i], j) != kMissing;
        simulated.results(i, j) =
            done ? random.uniform() < values.below[values.rate(c, j)] : kMissing;
      }
      for (const Block& any : likelihood.blocks())
        std::visit(
            [&](const auto& block) { block.simulate(values, c, random, simulated.results.row(i)); },
            any);
    }
  });
  return simulated;
}

}  // namespace condlca
