#include "inference/mixture.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

#include "numerics/normal.hpp"
#include "numerics/parallel.hpp"

namespace condlca {
namespace {

using Component = Mixture::Component;

constexpr double kMeanPerLean = 0.8;  // of a two-piece normal, from its peak; its skewness is alike

Matrix lower_root(const Matrix& covariance) { return covariance.llt().matrixL(); }

// Two halves that lie `direction` (whitened, of unit length) apart and together keep the moments.
std::vector<Component> halves(const Component& whole, const Vector& direction) {
  const Vector shift = 0.6 * whole.root * direction;
  const Matrix root = lower_root(whole.root * whole.root.transpose() - shift * shift.transpose());
  return {{whole.weight / 2, whole.centre + shift, root, whole.lean},
          {whole.weight / 2, whole.centre - shift, root, whole.lean}};
}

// How much of a change to believe, as in Ledoit and Wolf (2004): all but the part that noise
// explains.
double trust(double noise, double squared_change) {
  return std::max(0., 1 - noise / (squared_change + 1e-300));
}

}  // namespace

Mixture::Mixture(std::vector<Component> components, double knee)
    : components_(std::move(components)), weights_(components_.size()), knee_(knee) {
  const Index size = components_.front().centre.size();
  for (Index k = 0; k < weights_.size(); ++k) {
    auto& [weight, centre, root, lean] = components_[k];
    if (lean.size() == 0) lean.setZero(size);
    const Array middle = (1 - 0.113 * lean.square()).sqrt();  // keeps the variance at one
    const Array left = middle - lean / 2, right = middle + lean / 2;
    shapes_.push_back({root.triangularView<Eigen::Lower>().solve(Matrix::Identity(size, size)),
                       centre - root * (kMeanPerLean * lean).matrix(), left, right, left.inverse(),
                       right.inverse(),
                       std::log(weight) - (root.diagonal().array() * middle).log().sum()});
    weights_[k] = weight;
  }
}

void Mixture::draw(Random& random, Table& points) const {
  const Index size = points.rows(), count = points.cols();
  const double knee = knee_;
  const auto [below_knee, beyond_knee, height] = normal_tails(knee);
  const double tail = height / knee, half = 0.5 - beyond_knee + tail;

  Array depths(size * count);
  random.fill_uniform(depths);
  double* const depth = depths.data();
  const double outer = beyond_knee - tail;
#pragma omp simd
  for (Index i = 0; i < size * count; ++i) {
    const double mass = depth[i] * half, ratio = mass < tail ? mass / tail : 2 * (mass + outer);
    const double surprise = -inline_log(ratio);
    depth[i] = mass < tail ? knee + surprise / knee : normal_depth(surprise);
  }
  Vector noise(size), point(size);
  for (Index i = 0; i < count; ++i) {
    const Index k = random.category(weights_);
    const Shape& shape = shapes_[k];
    for (double& each : noise) each = random.uniform();
    const double *left = shape.left.data(), *right = shape.right.data();
    double* side = noise.data();
#pragma omp simd
    for (Index j = 0; j < size; ++j) {
      const double down = -left[j], up = right[j];
      side[j] = depth[i * size + j] * (side[j] * (up - down) < up ? up : down);
    }
    point = shape.peak;
    point.noalias() += components_[k].root * noise;
    points.col(i) = point;
  }
}

namespace {

template <int kWidth, typename Shapes>
void fill_log_terms(const Shapes& shapes, double knee, const Table& points, Table& terms) {
  using Pack = Eigen::Array<double, kWidth, 1>;
  using Packs = Eigen::Array<double, kWidth, Eigen::Dynamic>;
  const Index size = points.rows(), count = points.cols();
  Packs pack = Packs::Zero(kWidth, size), centred(kWidth, size);
  for (Index first = 0; first < count; first += kWidth) {
    const Index width = std::min<Index>(kWidth, count - first);
    pack.topRows(width) = points.middleCols(first, width).transpose();
    for (Index k = 0; k < terms.rows(); ++k) {
      const auto& shape = shapes[k];
      Pack sum = Pack::Constant(shape.log_height);
      for (Index i = 0; i < size; ++i) {
        centred.col(i) = pack.col(i) - shape.peak[i];
        Pack z = Pack::Zero();
        for (Index j = 0; j <= i; ++j) z += shape.whitener(i, j) * centred.col(j);
        z = (z * shape.inverse_right[i]).max(z * -shape.inverse_left[i]);
        const Pack inner = z.min(knee);
        sum -= inner * (z - 0.5 * inner);
      }
      terms.row(k).segment(first, width) = sum.head(width);
    }
  }
}

}  // namespace

Array Mixture::apportion(const Table& points, Table& shares) const {
  const Index count = points.cols();
  shares.resize(components_.size(), count);
  if (count <= 4)
    fill_log_terms<4>(shapes_, knee_, points, shares);
  else
    fill_log_terms<32>(shapes_, knee_, points, shares);

  Array top = shares.row(0), sum = Array::Zero(count);
  for (Index k = 1; k < shares.rows(); ++k) top = top.max(shares.row(k).transpose());
  double *const tops = top.data(), *const sums = sum.data();
  for (Index k = 0; k < shares.rows(); ++k) {
    double* const share = &shares(k, 0);
#pragma omp simd
    for (Index i = 0; i < count; ++i) sums[i] += share[i] = inline_exp(share[i] - tops[i]);
  }
  shares.rowwise() *= Array(sum.inverse()).transpose();
  return top + sum.log();
}

Array Mixture::log_density(const Table& points) const {
  Table shares;
  return apportion(points, shares);
}

Mixture Mixture::refitted(const Table& points, const Array& weights, std::size_t most) const {
  const Index size = points.rows(), count = components_.size();
  Table shares;
  apportion(points, shares);
  shares.rowwise() *= weights.transpose();
  const Array evidence = shares.rowwise().sum();
  const Matrix by_point = points;

  std::vector<std::vector<Component>> successors(count);
  parallel_for(count, [&](Index k, int) {
    if (evidence[k] < 1 && evidence[k] < evidence.maxCoeff()) return;
    const Component& old = components_[k];
    std::vector<Index> members;
    for (Index i = 0; i < points.cols(); ++i)
      if (shares(k, i) > 0.05 * weights[i]) members.push_back(i);
    if (members.empty()) return successors[k].push_back(old);
    Vector share = shares(k, members).transpose();
    share /= share.sum();
    const double draws = std::max(evidence[k], 1.);
    Matrix whitened =
        shapes_[k].whitener * Matrix(by_point(Eigen::all, members).colwise() - old.centre);

    const Vector mean = whitened * share, shift = trust(size / draws, mean.squaredNorm()) * mean;
    whitened.colwise() -= shift;
    const Array radii = whitened.colwise().squaredNorm().transpose();
    const Matrix weighted = whitened * share.asDiagonal(), identity = Matrix::Identity(size, size);
    const Matrix change = weighted * whitened.transpose() - identity;
    // Well under the true noise: a fit that is slow to widen costs more than one that is rough.
    const double noise = 0.3 * share.dot(radii.square().matrix()) / draws;
    const double believed = std::min(trust(noise, change.squaredNorm()), draws / (draws + size));
    const Matrix stretch = lower_root(identity + believed * change);
    const Array skewness = (whitened.array().square() * weighted.array()).rowwise().sum() /
                           (1 + change.diagonal().array()).max(0.1).pow(1.5);
    const Array lean = skewness / kMeanPerLean * draws / (draws + 60);
    const Component next{evidence[k], old.centre + old.root * shift, old.root * stretch,
                         lean.min(1.).max(-1.)};

    const std::size_t rank = (evidence > evidence[k]).count();
    const Vector skew = weighted * (radii - share.dot(radii.matrix())).matrix();
    const bool splits = count + rank < most && evidence[k] > 12 * (size + 2) && skew.norm() > 0;
    successors[k] = splits ? halves(next, skew.normalized()) : std::vector{next};
  });

  std::vector<Component> next;
  double total = 0;
  for (const auto& some : successors) next.insert(next.end(), some.begin(), some.end());
  for (const Component& component : next) total += component.weight;
  for (Component& component : next) component.weight /= total;
  return Mixture(std::move(next), knee_);
}

Mixture Mixture::extended(const Table& points, double weight) const {
  Table shares;
  apportion(points, shares);
  std::vector<Component> next = components_;
  for (Index i = 0, nearest; i < points.cols(); ++i) {
    shares.col(i).maxCoeff(&nearest);
    const Component& parent = components_[nearest];
    next.push_back(
        {weight, parent.centre + 0.8 * (points.col(i).matrix() - parent.centre), parent.root});
  }
  return Mixture(std::move(next), knee_);
}

Matrix Mixture::typical_root() const {
  const Index size = components_.front().centre.size();
  Matrix scale = Matrix::Zero(size, size);
  Vector mean = Vector::Zero(size);
  for (const auto& [weight, centre, root, lean] : components_) mean += weight * centre;
  for (const auto& [weight, centre, root, lean] : components_)
    scale +=
        weight * (root * root.transpose() + 0.5 * (centre - mean) * (centre - mean).transpose());
  return lower_root(scale);
}

}  // namespace condlca
