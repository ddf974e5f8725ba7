// Two classes and one probit random effect with a loading per test, collapsed to patterns, under
// the default prior. The rates are parameterised on the marginal scale, where they are least curved.
data {
  int<lower=1> tests, patterns, nodes;
  matrix[patterns, tests] results;
  vector[patterns] counts;
  row_vector[nodes] node, log_weight;
}
transformed data {
  matrix[patterns, tests + 1] design = append_col(results, rep_vector(1, patterns));
  row_vector[2 * nodes] healthy = append_col(rep_row_vector(1, nodes), rep_row_vector(0, nodes));
  matrix[3, 2 * nodes] basis = append_row(append_row(healthy, 1 - healthy), append_col(node, node));
  row_vector[2 * nodes] log_weights = append_col(log_weight, log_weight);
  row_vector[tests] over_tests = rep_row_vector(1, tests);
  vector[2 * nodes] over_nodes = rep_vector(1, 2 * nodes);
}
parameters {
  real<lower=0, upper=1> prevalence;
  vector[tests] probit_healthy, probit_diseased, loading;
}
model {
  vector[tests] spread = sqrt(1 + square(loading));
  matrix[tests, 3] coefficients
      = append_col(append_col(probit_healthy .* spread, probit_diseased .* spread), loading);
  // Kept off 0 and 1, whose logarithms would spoil the matrix product.
  matrix[tests, 2 * nodes] rate = 1e-14 + (1 - 2e-14) * Phi(coefficients * basis);
  matrix[tests, 2 * nodes] log_negative = log1m(rate);
  row_vector[2 * nodes] base = over_tests * log_negative + log_weights
      + log1m(prevalence) * healthy + log(prevalence) * (1 - healthy);
  target += dot_product(counts,
      log(exp(design * append_row(log(rate) - log_negative, base)) * over_nodes));
  probit_healthy ~ std_normal();
  probit_diseased ~ std_normal();
  loading ~ student_t(4, 0, 0.6);
}
