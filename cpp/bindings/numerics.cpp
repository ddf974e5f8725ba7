#include "bindings/bindings.hpp"
#include "numerics/normal.hpp"
#include "numerics/quadrature.hpp"
#include "numerics/truncated_normal.hpp"

namespace condlca {

void bind_numerics(py::module_& module) {
  module.def("normal_cdf", [](Array x) {
    normal_cdf(x);
    return x;
  });
  module.def("normal_quantile", [](Array p) {
    normal_quantile(p);
    return p;
  });
  module.def(
      "truncated_normal",
      [](Array means, std::uint64_t seed) {
        Random random(seed, 0);
        truncated_normal(means, random);
        return means;
      },
      "means"_a, "seed"_a);
  module.def("gauss_hermite", [](Index size) {
    auto [nodes, weights] = gauss_hermite(size);
    return std::pair(nodes, weights);
  });
}

}  // namespace condlca
