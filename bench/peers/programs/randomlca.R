# One random-effect fit with its standard errors. Where the default 21 nodes diverge, it is tried
# again with more, as the package advises, and only the run that works is timed.
suppressMessages(library(randomLCA))
job <- jsonlite::fromJSON("job.json")
patterns <- as.data.frame(replace(job$results, job$results < 0, NA))
fit <- function(...) randomLCA(patterns, freq = job$counts, seed = 1, cores = 1, ...)
invisible(fit(nclass = 1))  # Loads what the package imports on first use.
for (nodes in c(21, 71)) {
  options <- c(job$options, random = TRUE, quadpoints = nodes)
  answer <- tryCatch({
    seconds <- system.time(result <- do.call(fit, options))[["elapsed"]]
    list(seconds = seconds, bic = BIC(result), nodes = nodes)
  }, error = function(problem) list(error = paste("stops with", conditionMessage(problem))))
  if (is.null(answer$error)) break
}
jsonlite::write_json(answer, "answer.json", auto_unbox = TRUE, digits = NA)
