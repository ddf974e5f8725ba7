# Independence in poLCA, without standard errors.
suppressMessages(library(poLCA))
job <- jsonlite::fromJSON("job.json")
bytes <- readBin("results.bin", "integer", file.size("results.bin"), size = 1)
frame <- as.data.frame(matrix(bytes + 1L, ncol = job$tests, byrow = TRUE))
formula <- as.formula(paste0("cbind(", paste(names(frame), collapse = ", "), ") ~ 1"))
set.seed(1)
seconds <- system.time(
  model <- poLCA(formula, frame, nclass = job$classes, nrep = job$starts,
                 tol = job$tolerance * nrow(frame), calc.se = FALSE, verbose = FALSE)
)[["elapsed"]]
answer <- list(seconds = seconds, loglik = model$llik)
jsonlite::write_json(answer, "answer.json", auto_unbox = TRUE, digits = NA)
