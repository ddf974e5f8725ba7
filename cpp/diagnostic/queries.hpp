// What results ask of a model at a batch of points, one point to a row.
#pragma once

#include "diagnostic/density.hpp"

namespace condlca {

// A row per point: every parameter as reported, then the class shares of each population. Group g
// belongs to `population[g]`, whose shares are its groups' mean under `weights`.
RowMatrix report(const Density& density, const RowMatrix& points, const Indices& population,
                 const Array& weights);

// A row per point: F(intercept + loading * effect) for each class and test.
RowMatrix conditional_rates(const Density& density, const RowMatrix& points, double effect);

// Points by patterns.
RowMatrix log_probabilities(const Density& density, const RowMatrix& points);

// A row per pattern, averaged over the points: the class probabilities, then each block's expected
// random effect (zero for a block that has none).
RowMatrix predict(const Density& density, const RowMatrix& points);

struct Simulated {
  Eigen::Matrix<std::int8_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> results;
  Indices classes;
};

// A new subject like each of the patterns in `templates`: in its group, with the same tests done.
Simulated simulate(const Density& density, const Vector& point, const Indices& templates,
                   std::uint64_t seed);

}  // namespace condlca
