#include "bindings/bindings.hpp"

namespace condlca {

void Runner::supervise(const std::function<void()>& work) const {
  Job job{threads};
  py::gil_scoped_release released;
  run(job, work, [&] {
    py::gil_scoped_acquire acquired;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (!on_progress.is_none()) on_progress(job.progress.load());
  });
}

namespace {

// What this processor can run, widest first.
std::vector<std::string> instruction_sets() {
  std::vector<std::string> sets;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"))
    sets.push_back("avx512");
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) sets.push_back("avx2");
#endif
  sets.push_back("baseline");
  return sets;
}

}  // namespace
}  // namespace condlca

PYBIND11_MODULE(CONDLCA_MODULE, module) {
  using namespace condlca;
  module.def("instruction_sets", instruction_sets);
  py::class_<Runner>(module, "Runner", py::module_local())
      .def(py::init<int, py::object>(), "threads"_a, "on_progress"_a = py::none());
  bind_numerics(module);
  bind_inference(module);
  bind_diagnostic(module);
  bind_joint(module);
}
