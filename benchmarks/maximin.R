# Usage: Rscript maximin.R FOLDER. Prints seconds, the estimate and the interval's ends.
suppressMessages(library(MaximinInfer))
folder <- commandArgs(trailingOnly = TRUE)[1]
read <- function(name) unname(as.matrix(read.csv(file.path(folder, name), header = FALSE)))
sites <- lapply(c("site1.csv", "site2.csv"), read)
Xs <- lapply(sites, function(site) site[, -1])
ys <- lapply(sites, function(site) site[, 1])
target <- read("target.csv")
loading <- read("loading.csv")

set.seed(1)
seconds <- system.time({
  fit <- Maximin(Xs, ys, loading, X0 = target, cov.shift = TRUE)
  effect <- Infer(fit, delta = 0, gen.size = 500)
})[["elapsed"]]
answer <- effect$mminfer[[1]]
cat("\n", seconds, answer$point, range(answer$CI), "\n")
