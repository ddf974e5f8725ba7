# Four chains in turn, each with 500 adapting sweeps before its draws.
suppressMessages(library(rjags))
job <- jsonlite::fromJSON("job.json")
starts <- lapply(1:4, function(seed) {
  c(job$start, .RNG.name = "base::Mersenne-Twister", .RNG.seed = seed)
})
model <- jags.model(textConnection(job$model), job$data, starts, n.chains = 4, n.adapt = 0,
                    quiet = TRUE)
seconds <- system.time({
  adapt(model, 500, end.adaptation = TRUE, progress.bar = "none")
  chains <- coda.samples(model, job$monitor, job$draws, progress.bar = "none")
})[["elapsed"]]
draws <- lapply(chains, function(chain) unname(as.matrix(chain)[, job$monitor]))
jsonlite::write_json(list(seconds = seconds, draws = draws), "answer.json", auto_unbox = TRUE,
                     digits = 8)
