#include "bindings/bindings.hpp"
#include "diagnostic/gibbs.hpp"
#include "diagnostic/queries.hpp"

namespace condlca {
namespace {

constexpr Index kQuickResults = 100'000;  // fewer are not worth a thread that Ctrl-C can stop

// A row per parameter: its domain, its prior's kind, the prior's four numbers, and whether it is
// stretched.
std::vector<Parameter> parameters_from(const RowMatrix& rows) {
  std::vector<Parameter> parameters;
  for (const auto& row : rows.rowwise())
    parameters.push_back({Domain(int(row[0])),
                          {Prior::Kind(int(row[1])), row[2], row[3], row[4], row[5]},
                          row[6] != 0});
  return parameters;
}

// Binds query(density, arguments...) as a method that takes a runner last.
template <typename Result, typename... Arguments>
auto with_runner(Result (*query)(const Density&, Arguments...)) {
  return [query](const Density& density, Arguments... arguments, const Runner& runner) {
    return runner([&] { return query(density, arguments...); });
  };
}

Index most_nodes(Density density, const Vector& point) {
  density.evaluate(point, nullptr);
  Index most = 1;
  for (Block& block : density.likelihood.blocks())
    if (auto* effect = std::get_if<RandomEffect>(&block))
      for (const int c : effect->classes())
        most = std::max(most, effect->integral(c).nodes().size());
  return most;
}

}  // namespace

void bind_diagnostic(py::module_& module) {
  const py::module_local local;
  py::class_<RandomEffect>(module, "RandomEffect", local).def(py::init<Tests, Eigen::ArrayXXi>());
  py::class_<TwoLevelEffect>(module, "TwoLevelEffect", local)
      .def(py::init<Tests, Eigen::ArrayXXi, std::vector<int>, int>());
  py::class_<Covariance>(module, "Covariance", local)
      .def(py::init([](Tests tests, int in_class,
                       const std::vector<std::tuple<int, int, int, bool>>& given, Results cells,
                       bool absolute) {
        std::vector<Covariance::Pair> pairs;
        for (const auto& [a, b, parameter, positive] : given)
          pairs.push_back({a, b, parameter, positive});
        return Covariance(std::move(tests), in_class, std::move(pairs), std::move(cells), absolute);
      }));

  py::class_<Patterns>(module, "Patterns", local).def(py::init<Results, Array, Indices, Indices>());
  py::class_<Shares>(module, "Shares", local).def(py::init<int, Index, RowMatrix>());
  py::class_<Labelling::Sign>(module, "Sign", local).def(py::init<std::vector<int>, bool>());
  py::class_<Labelling>(module, "Labelling", local)
      .def(py::init<bool, Eigen::ArrayXXi, std::vector<Labelling::Sign>>());
  py::class_<Objective>(module, "Objective", local)
      .def(py::init<double, double, double>(), "precision"_a, "penalty"_a, "barrier"_a);
  py::class_<Likelihood>(module, "Likelihood", local)
      .def(py::init([](const Patterns& patterns, int classes, const Shares& shares,
                       const py::list& given, const Runner& runner) {
        std::vector<Block> blocks;
        [&]<typename... Kinds>(std::variant<Kinds...>*) {
          for (const py::handle block : given)
            ((py::isinstance<Kinds>(block) ? blocks.push_back(block.cast<Kinds>()) : void()), ...);
        }(blocks.data());
        const auto build = [&] { return Likelihood(patterns, classes, shares, std::move(blocks)); };
        return patterns.results.size() < kQuickResults ? build() : runner(build);
      }));

  py::class_<Simulated>(module, "Simulated", local)
      .def_readonly("results", &Simulated::results)
      .def_readonly("classes", &Simulated::classes);
  py::class_<Density, LogDensity>(module, "Density", local)
      .def(py::init([](bool logit, int classes, const RowMatrix& parameters,
                       const Likelihood& likelihood, const Labelling& labelling,
                       Objective objective) {
        return Density(logit ? Link::logit : Link::probit, classes, parameters_from(parameters),
                       likelihood, labelling, objective);
      }))
      .def("report", with_runner(report))
      .def("log_probabilities", with_runner(log_probabilities))
      .def("conditional_rates", with_runner(conditional_rates))
      .def("predict", with_runner(predict))
      .def("simulate", with_runner(simulate))
      .def("renumbered",
           [](Density density, Vector point, const std::vector<int>& order) {
             density.renumber(point, order);
             return point;
           })
      .def("nodes", most_nodes);
  py::class_<GibbsSweep, Sweep>(module, "GibbsSweep", local).def(py::init<const Density&>());

  module.def("distinct_rows", [](const Results& results, const Indices& kind) {
    const auto find = [&] { return distinct_rows(results, first_tests(results.cols()), kind); };
    const Distinct rows = results.size() < kQuickResults ? find() : Runner{1, py::none()}(find);
    return std::pair<Indices, Indices>(rows.index, Indices::Map(rows.first.data(), rows.size()));
  });
}

}  // namespace condlca
