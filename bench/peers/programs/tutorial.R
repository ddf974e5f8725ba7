# The tutorial recipe: Albert-Chib under the tight prior, with the class drawn given z and b.
# Of several runs, the one with the highest likelihood at its posterior mean is kept.
job <- jsonlite::fromJSON("job.json")
x <- job$results
side <- 2 * x - 1
n <- nrow(x)
tests <- ncol(x)

run_chain <- function(seed) {
  set.seed(seed)
  diseased <- rbinom(n, 1, 0.1 + 0.8 * rowMeans(x))
  effect <- rnorm(n)
  coefficients <- rbind(rep(-1, tests), rep(1, tests), runif(tests))  # healthy, diseased, loading
  total <- 0
  for (sweep in seq_len(job$sweeps)) {
    centre <- cbind(1 - diseased, diseased, effect) %*% coefficients
    z <- centre - side * qnorm(runif(n * tests) * pnorm(side * centre))

    loading <- coefficients[3, ]
    precision <- 1 + sum(loading^2)
    effect <- drop((z - coefficients[diseased + 1, ]) %*% loading) / precision +
      rnorm(n) / sqrt(precision)

    design <- cbind(1 - diseased, diseased, effect)
    covariance <- solve(crossprod(design) + diag(c(3, 3, 0.4)^-2))
    coefficients <- covariance %*% crossprod(design, z) +
      t(chol(covariance)) %*% matrix(rnorm(3 * tests), 3)

    prevalence <- rbeta(1, 1 + sum(diseased), 1 + n - sum(diseased))
    gap <- coefficients[2, ] - coefficients[1, ]
    odds <- (z - outer(effect, coefficients[3, ])) %*% gap - sum(gap * colMeans(coefficients[1:2, ]))
    diseased <- rbinom(n, 1, plogis(qlogis(prevalence) + odds))
    if (sweep > job$sweeps / 2) total <- total + rbind(coefficients, prevalence)
  }
  total / (job$sweeps / 2)
}

loglik <- function(means) {
  b <- seq(-5, 5, 0.25)
  given <- function(class) {
    centre <- means[class, ] + outer(means[3, ], b)
    exp(x %*% pnorm(centre, log.p = TRUE) + (1 - x) %*% pnorm(-centre, log.p = TRUE)) %*% dnorm(b)
  }
  sum(log(0.25 * ((1 - means[4, 1]) * given(1) + means[4, 1] * given(2))))
}

seconds <- system.time({
  runs <- lapply(seq_len(job$runs), run_chain)
  best <- runs[[which.max(sapply(runs, loglik))]]
})[["elapsed"]]
spread <- sqrt(1 + best[3, ]^2)
answer <- list(seconds = seconds, se = pnorm(best[2, ] / spread), sp = pnorm(-best[1, ] / spread))
jsonlite::write_json(answer, "answer.json", auto_unbox = TRUE, digits = NA)
