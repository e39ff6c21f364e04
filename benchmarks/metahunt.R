# The R side of against_r.py. Reads its inputs from a folder, and prints "name seconds" lines.
suppressMessages({ library(MetaHunt); library(grf); library(ranger); library(metafor) })
arguments <- commandArgs(TRUE)
read <- function(name) as.matrix(read.csv(file.path(arguments[1], paste0(name, ".csv"))))
timed <- function(name, work, times = 1) {
  seconds <- replicate(times, system.time(suppressWarnings(work()))[["elapsed"]])
  cat(name, median(seconds), "\n")
}
functions <- read("F"); W <- as.data.frame(read("W")); rows <- read("rows"); grid <- read("grid")
causal_trees <- as.integer(arguments[2]); prediction_trees <- as.integer(arguments[3])

published <- function(hunt = list(denoise = FALSE)) {
  curve <- cv_error_curve(functions, W, K_range = 2:6, dfspa_args = hunt, seed = 1)
  fit <- metahunt(functions, W, K = curve$K[which.min(curve$cv_error)], dfspa_args = hunt)
  predict(fit, W[1, , drop = FALSE])
}
timed("published", published, 3)

# The same 16 denoisings that the workflow tunes over, for one target.
largest <- max(dist(functions)) / sqrt(ncol(functions))
timed("tuning", function() {
  published()
  for (radius in c(0.05, 0.1, 0.2, 0.3, 0.5)) for (share in c(0.2, 0.5, 1)) {
    hunt <- list(N = share * log(nrow(functions)), Delta = radius * largest)
    cv_error_curve(functions, W, K_range = 2:6, dfspa_args = hunt, seed = 1)
  }
})

X <- rows[, -(1:2)]
timed("forests", function() {
  effect <- causal_forest(X, rows[, "y"], rows[, "t"], W.hat = 0.5, Y.hat = mean(rows[, "y"]),
                          num.trees = causal_trees, ci.group.size = 1, num.threads = 1)
  predict(effect, grid, num.threads = 1)
  outcome <- ranger(x = X, y = rows[, "y"], num.trees = prediction_trees, min.bucket = 5,
                    mtry = 2, num.threads = 1)
  predict(outcome, grid, num.threads = 1)
}, 5)

timed("meta_regression", function() {
  for (i in 1:10) predict(rma(rowMeans(functions), rep(0.01, nrow(W)), mods = as.matrix(W)))
}, 3)
