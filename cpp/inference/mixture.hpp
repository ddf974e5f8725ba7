// A mixture distribution that learns the shape of a density from weighted points. It proposes the
// jumps between modes.
//
// A component is a linear map of independent coordinates, each normal in the middle, exponential in
// the tails, and with a scale of its own on either side. Posteriors lean and trail off one
// parameter at a time, where the likelihood levels out, and a multivariate t can follow neither.
#pragma once

#include <vector>

#include "numerics/random.hpp"

namespace condlca {

// Sets of points have a row per coordinate and a column per point, so that loops run over points.
class Mixture {
 public:
  struct Component {
    double weight;
    Vector centre;
    Matrix root;   // lower triangular; times its transpose, about the covariance
    Array lean{};  // per whitened coordinate, the right scale less the left; none if empty
  };

  Mixture() = default;
  // Every heavy tail wastes some draws. `knee` is where they begin, in standard deviations.
  Mixture(std::vector<Component> components, double knee);

  const std::vector<Component>& components() const { return components_; }
  bool empty() const { return components_.empty(); }

  void draw(Random& random, Table& points) const;  // fills it at its present size
  Array log_density(const Table& points) const;    // up to a constant

  // One step of expectation-maximisation, with weights in units of independent draws. Components
  // change only as far as the evidence carries them. Those with enough of it are split in two,
  // until there are `most`.
  Mixture refitted(const Table& points, const Array& weights, std::size_t most) const;

  // With a new component at each point, shaped like the one that is most responsible for it.
  Mixture extended(const Table& points, double weight) const;

  // The root of a covariance halfway between the mean one within components and the overall one.
  Matrix typical_root() const;

 private:
  struct Shape {
    RowMatrix whitener;
    Vector peak;
    Array left, right, inverse_left, inverse_right;
    double log_height;
  };

  // Fills each component's share (a row) of each point, and returns the log density.
  Array apportion(const Table& points, Table& shares) const;

  std::vector<Component> components_;
  std::vector<Shape> shapes_;
  Array weights_;
  double knee_ = 0;
};

}  // namespace condlca
