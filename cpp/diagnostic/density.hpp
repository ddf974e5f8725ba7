// The one log density of the diagnostic models: likelihood, priors or penalty, and label order.
#pragma once

#include <optional>

#include "diagnostic/labelling.hpp"
#include "diagnostic/likelihood.hpp"
#include "diagnostic/packed_density.hpp"
#include "diagnostic/parameter.hpp"
#include "inference/log_density.hpp"

namespace condlca {

struct Objective {
  double precision;  // of the quadrature: see Values
  double penalty;  // times the mean over classes of sum_tests [log p + log(1 - p)] / 2, p at b = 0
  double barrier;  // see Labelling::keep_in_order
};

class Density final : public LogDensity {
 public:
  Density(Link link, int classes, std::vector<Parameter> parameters, Likelihood likelihood,
          Labelling labelling, Objective objective);

  std::unique_ptr<LogDensity> clone() const override { return std::make_unique<Density>(*this); }
  Index size() const override { return free_.size(); }
  double evaluate(const Vector& point, Vector* gradient) override;
  void guess_curvature(Vector& curvature) const override;
  void canonicalise(Vector& point) override;
  void evaluate_proposals(const Table& points, Eigen::Ref<Array> log_densities) override;
  double proposals_per_evaluation() const override;

  // Sets `values` and prepares the likelihood, without evaluating it.
  void move_to(const Vector& point);

  // Every parameter as it is reported, with probabilities marginal. Follows `move_to`.
  const Vector& report();

  // Changes `point`, which was last moved to, to have these values. A coordinate is not finite if
  // its value is outside its prior's range.
  void point_of(const Array& values, Vector& point) const;

  // Class c takes over from class order[c]. Only for exchangeable classes.
  void renumber(Vector& point, const std::vector<int>& order);

  bool in_order() { return labelling_.keep_in_order(values, 0) == 0; }
  const Parameter& parameter(Index k) const { return parameters_[k]; }
  const Labelling& labelling() const { return labelling_; }
  const std::vector<int>& free_parameters() const { return free_; }

  Values values;
  Likelihood likelihood;

 private:
  double evaluate_here(Vector* gradient);
  double penalty();
  bool relabel();  // into `scratch_`

  std::vector<Parameter> parameters_;
  std::vector<int> free_;
  Labelling labelling_;
  Objective objective_;
  Array tested_;  // the fraction of subjects with a result, per test
  std::vector<Parameter::Mapped<double>> mapped_;
  Vector gradient_, reported_;
  Array scratch_;
  Eigen::ArrayX4d at_zero_;
  std::optional<PackedDensity> packed_;
};

}  // namespace condlca
