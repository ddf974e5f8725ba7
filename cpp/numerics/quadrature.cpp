#include "numerics/quadrature.hpp"

#include <Eigen/Eigenvalues>

namespace condlca {

// The nodes are the eigenvalues of the recurrence's matrix (Golub and Welsch 1969). Weights come
// from the orthonormal polynomials, which keeps the tiny outer ones accurate.
Rule gauss_hermite(Index size) {
  const Vector roots = Array::LinSpaced(size, 0, size - 1).sqrt();
  Eigen::SelfAdjointEigenSolver<Matrix> solver;
  solver.computeFromTridiagonal(Vector::Zero(size), roots.tail(size - 1), Eigen::EigenvaluesOnly);
  const Array nodes = solver.eigenvalues();
  Array previous = Array::Zero(size), current = Array::Ones(size), squares = current;
  for (Index degree = 1; degree < size; ++degree) {
    previous = (nodes * current - roots[degree - 1] * previous) / roots[degree];
    previous.swap(current);
    squares += current.square();
  }
  return {nodes, squares.inverse()};
}

Rule evenly_spaced(Index size, double reach) {
  const Array nodes = Array::LinSpaced(size, -reach, reach);
  const Array density = (-0.5 * nodes.square()).exp();
  return {nodes, density / density.sum()};
}

}  // namespace condlca
