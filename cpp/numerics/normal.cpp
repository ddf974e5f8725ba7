#include "numerics/normal.hpp"

namespace condlca {

void normal_cdf(Eigen::Ref<Array> values) {
  double* x = values.data();
  const Index size = values.size();
#pragma omp simd
  for (Index i = 0; i < size; ++i) x[i] = normal_cdf(x[i]);
}

void normal_quantile(Eigen::Ref<Array> values) {
  double* p = values.data();
  const Index size = values.size();
#pragma omp simd
  for (Index i = 0; i < size; ++i) p[i] = normal_quantile(p[i]);
}

}  // namespace condlca
