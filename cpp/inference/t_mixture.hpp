// A mixture of multivariate t distributions that learns the shape of a density from weighted
// points. It proposes the jumps between modes.
#pragma once

#include <vector>

#include "numerics/random.hpp"

namespace condlca {

// Sets of points have a row per coordinate and a column per point, so that loops run over points.
class TMixture {
 public:
  struct Component {
    double weight;
    Vector centre;
    Matrix root;  // lower triangular; times its transpose, the scale matrix
  };

  TMixture() = default;
  explicit TMixture(std::vector<Component> components);

  const std::vector<Component>& components() const { return components_; }
  bool empty() const { return components_.empty(); }

  void draw(Random& random, Table& points) const;  // fills it at its present size
  Array log_density(const Table& points) const;    // up to a constant

  // One step of expectation-maximisation, with weights in units of independent draws. Components
  // change only as far as the evidence carries them. Those with enough of it are split in two,
  // until there are `most`.
  TMixture refitted(const Table& points, const Array& weights, std::size_t most) const;

  // The root of the mean scale matrix.
  Matrix typical_root() const;

 private:
  Table squared_distances(const Table& points) const;  // a row per component
  // Turns those into each component's share of each point, and returns the log density.
  Array apportion(Table& distances) const;

  std::vector<Component> components_;
  std::vector<RowMatrix> whiteners_;
  Array weights_, log_heights_;
  double degrees_ = 0;
};

}  // namespace condlca
