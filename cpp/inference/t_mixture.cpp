#include "inference/t_mixture.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

#include "numerics/elementary.hpp"
#include "numerics/parallel.hpp"
#include "numerics/tune.hpp"

namespace condlca {
namespace {

using Component = TMixture::Component;

Matrix lower_root(const Matrix& covariance) { return covariance.llt().matrixL(); }

// Two halves that lie `direction` (whitened, of unit length) apart and together keep the moments.
std::vector<Component> halves(const Component& whole, const Vector& direction) {
  const Vector shift = 0.6 * whole.root * direction;
  const Matrix root = lower_root(whole.root * whole.root.transpose() - shift * shift.transpose());
  return {{whole.weight / 2, whole.centre + shift, root},
          {whole.weight / 2, whole.centre - shift, root}};
}

}  // namespace

// In many dimensions a t with few degrees of freedom wastes its draws on the wrong radius.
TMixture::TMixture(std::vector<Component> components)
    : components_(std::move(components)),
      weights_(components_.size()),
      log_heights_(components_.size()) {
  const Index size = components_.front().centre.size();
  degrees_ = tune("DF0", 5) + size * tune("DF1", 0.6);
  for (Index k = 0; k < weights_.size(); ++k) {
    const auto& [weight, centre, root] = components_[k];
    whiteners_.push_back(root.triangularView<Eigen::Lower>().solve(Matrix::Identity(size, size)));
    weights_[k] = weight;
    log_heights_[k] = std::log(weight) - root.diagonal().array().log().sum();
  }
}

void TMixture::draw(Random& random, Table& points) const {
  Vector noise(points.rows()), point(points.rows());
  for (Index i = 0; i < points.cols(); ++i) {
    const Component& component = components_[random.category(weights_)];
    const double stretch = std::sqrt(degrees_ / 2 / random.gamma(degrees_ / 2));
    for (double& each : noise) each = stretch * random.normal();
    point.noalias() = component.root * noise;
    points.col(i) = point + component.centre;
  }
}

Table TMixture::squared_distances(const Table& points) const {
  constexpr int kWidth = 16;
  using Pack = Eigen::Array<double, 1, kWidth>;
  const Index size = points.rows(), count = points.cols();
  Table distances(components_.size(), count);
  Eigen::Array<double, Eigen::Dynamic, kWidth, Eigen::RowMajor> pack(size, kWidth),
      centred(size, kWidth);
  pack.setZero();
  for (Index first = 0; first < count; first += kWidth) {
    const Index width = std::min<Index>(kWidth, count - first);
    pack.leftCols(width) = points.middleCols(first, width);
    for (Index k = 0; k < distances.rows(); ++k) {
      Pack sum = Pack::Zero();
      for (Index i = 0; i < size; ++i) {
        centred.row(i) = pack.row(i) - components_[k].centre[i];
        Pack whitened = Pack::Zero();
        for (Index j = 0; j <= i; ++j) whitened += whiteners_[k](i, j) * centred.row(j);
        sum += whitened.square();
      }
      distances.row(k).segment(first, width) = sum.head(width);
    }
  }
  return distances;
}

Array TMixture::apportion(Table& terms) const {
  const Index count = terms.cols();
  const double power = (degrees_ + components_.front().centre.size()) / 2, degrees = degrees_;
  Array top = Array::Constant(count, -kInfinity), sum = Array::Zero(count);
  double *const tops = top.data(), *const sums = sum.data();
  for (Index k = 0; k < terms.rows(); ++k) {
    double *const term = &terms(k, 0), height = log_heights_[k];
#pragma omp simd
    for (Index i = 0; i < count; ++i) {
      term[i] = height - power * inline_log(degrees + term[i]);
      tops[i] = term[i] > tops[i] ? term[i] : tops[i];
    }
  }
  for (Index k = 0; k < terms.rows(); ++k) {
    double* const term = &terms(k, 0);
#pragma omp simd
    for (Index i = 0; i < count; ++i) sums[i] += term[i] = inline_exp(term[i] - tops[i]);
  }
  terms.rowwise() *= Array(sum.inverse()).transpose();
  return top + sum.log();
}

Array TMixture::log_density(const Table& points) const {
  Table terms = squared_distances(points);
  return apportion(terms);
}

TMixture TMixture::refitted(const Table& points, const Array& weights, std::size_t most) const {
  const Index size = points.rows(), count = components_.size();
  Table shares = squared_distances(points);
  apportion(shares);
  shares.rowwise() *= weights.transpose();
  const Array evidence = shares.rowwise().sum();

  std::vector<std::vector<Component>> successors(count);
  parallel_for(count, [&](Index k, int) {
    if (evidence[k] < 1 && evidence[k] < evidence.maxCoeff()) return;
    const Component& old = components_[k];
    std::vector<Index> members;
    for (Index i = 0; i < points.cols(); ++i)
      if (shares(k, i) > 0.02 * weights[i]) members.push_back(i);
    if (members.empty()) return successors[k].push_back(old);
    Array share = shares(k, members).transpose();
    share /= share.sum();
    Matrix whitened =
        whiteners_[k] * Matrix(Matrix(points(Eigen::all, members)).colwise() - old.centre);

    // Shrink towards the old component as Ledoit and Wolf (2004) do: by noise over distance.
    const Vector mean = whitened * share.matrix();
    const double noise_of_mean = size / evidence[k];
    const Vector shift = std::max(0., 1 - noise_of_mean / (mean.squaredNorm() + 1e-300)) * mean;
    whitened.colwise() -= shift;
    const Array radii = whitened.colwise().squaredNorm().transpose();
    const Matrix weighted = whitened * share.matrix().asDiagonal(),
                 identity = Matrix::Identity(size, size);
    const Matrix change = weighted * whitened.transpose() * tune("INFL", 1) - identity;
    const double noise =
        tune("NOISE", 0.3) * (share * radii.square()).sum() / std::max(evidence[k], 1.);
    const double trust = std::clamp(1 - noise / (change.squaredNorm() + 1e-300), 0.,
                                    evidence[k] / (evidence[k] + size));
    const Component next{evidence[k], old.centre + old.root * shift,
                         old.root * lower_root(identity + trust * change)};

    const std::size_t rank = (evidence > evidence[k]).count();
    const Vector skew = weighted * (radii - (share * radii).sum()).matrix();
    const bool splits =
        count + rank < most && evidence[k] > tune("SPLIT", 12) * (size + 2) && skew.norm() > 0;
    successors[k] = splits ? halves(next, skew.normalized()) : std::vector{next};
  });

  std::vector<Component> next;
  double total = 0;
  for (const auto& some : successors) next.insert(next.end(), some.begin(), some.end());
  for (const Component& component : next) total += component.weight;
  for (Component& component : next) component.weight /= total;
  return TMixture(std::move(next));
}

Matrix TMixture::typical_root() const {
  const Index size = components_.front().centre.size();
  Matrix scale = Matrix::Zero(size, size);
  Vector mean = Vector::Zero(size);
  for (const auto& [weight, centre, root] : components_) mean += weight * centre;
  for (const auto& [weight, centre, root] : components_)
    scale += weight * (root * root.transpose() + tune("BETW", 0) * (centre - mean) * (centre - mean).transpose());
  return lower_root(scale);
}

}  // namespace condlca
