// Rules for the expectation of a function of a standard normal variable.
#pragma once

#include "numerics/types.hpp"

namespace condlca {

// Nodes rise, and weights sum to one.
struct Rule {
  Array nodes, weights;
  Index size() const { return nodes.size(); }
};

// For up to 200 nodes.
Rule gauss_hermite(Index size);

// The trapezoid rule on [-reach, reach]. It beats Gauss-Hermite on steep integrands, since it
// spends no nodes where the normal density has vanished.
Rule evenly_spaced(Index size, double reach);

}  // namespace condlca
