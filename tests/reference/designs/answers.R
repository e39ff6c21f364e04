# Simulates rows.csv, and writes R's answers for it to answers.json. Run it in this folder.
suppressMessages({library(survey); library(estimatr); library(survival); library(metafor)})
set.seed(1)
sizes <- sample(4:16, 24, replace = TRUE)
village <- rep(1:24, sizes)
n <- length(village)
d <- data.frame(village, block = (village - 1) %/% 8 + 1, pair = (village + 1) %/% 2)
d$weight <- round(exp(rnorm(n, 0, 0.5)), 3)
d$arm <- rbinom(n, 1, c(0.25, 0.5, 0.7)[d$block])
d$village_arm <- as.integer((village - 1) %% 8 < c(2, 4, 5)[d$block])
d$pair_arm <- village %% 2
d$first <- as.integer(!duplicated(village))
d$y <- round(d$block + rnorm(24, 0, 0.6)[village] + d$arm * d$block / 2 + rnorm(n), 3)
d$died <- rbinom(n, 1, plogis(d$y - 3))
d$visits <- rpois(n, exp(d$y / 3))
death <- ceiling(rexp(n, exp(-d$y / 4) / 60))
loss <- ceiling(runif(n, 0, 400))
d$days <- pmin(death, loss)
d$event <- as.integer(death <= loss)
write.csv(d, "rows.csv", row.names = FALSE, quote = FALSE)

case <- function(source, keys, estimate, se, df = NULL) {
  c(list(source = source, keys = keys, estimate = unname(estimate), se = unname(se)),
    if (!is.null(df)) list(df = unname(df)))
}
trial <- function(fit, ...) {
  last <- length(fit$coefficients)
  case("estimatr", list(outcome = "y", ...), fit$coefficients[last], fit$std.error[last], fit$df[last])
}
sampled <- function(fit, ...) {
  case("survey", list(...), tail(coef(fit), 1), tail(as.vector(SE(fit)), 1))
}
area <- function(fit, ...) {
  t <- rbind(summary(fit, rmean = 180)$table)
  case("survival", list(outcome = "days", event = "event", horizon = 180, ...),
       if (nrow(t) == 2) diff(t[, "rmean"]) else t[, "rmean"], sqrt(sum(t[, "se(rmean)"]^2)))
}
weighted <- svydesign(~1, weights = ~weight, data = d)
clustered <- svydesign(~village, weights = ~weight, data = d)
stratified <- svydesign(~1, strata = ~block, weights = ~1, data = d)
full <- svydesign(~village, strata = ~block, weights = ~weight, data = d)
d$pseudo <- NA
for (a in 0:1) {
  own <- d[d$village_arm == a, ]
  d$pseudo[d$village_arm == a] <- pseudo(survfit(Surv(days, event) ~ 1, own), 180, "rmst")
}
curves <- summary(survfit(Surv(days, event) ~ arm, d, weights = weight), rmean = 180)$table
by_village <- lm_robust(pseudo ~ village_arm, d, clusters = village)
counted <- function(measure, scale) {
  e <- with(d, escalc(measure, ai = sum(died * arm), n1i = sum(arm), ci = sum(died * (1 - arm)), n2i = sum(1 - arm)))
  case("metafor", list(outcome = "died", treatment = "arm", scale = scale), e$yi[1], sqrt(e$vi[1]))
}
survival <- list(outcome = "days", event = "event", horizon = 180)
cases <- list(
  clusters = trial(difference_in_means(y ~ village_arm, d, clusters = village), treatment = "village_arm", cluster = "village"),
  clusters_with_both_arms = trial(lm_robust(y ~ arm, d, clusters = village), treatment = "arm", cluster = "village"),
  blocks = trial(difference_in_means(y ~ arm, d, blocks = block), treatment = "arm", strata = "block"),
  blocked_clusters = trial(difference_in_means(y ~ village_arm, d, blocks = block, clusters = village), treatment = "village_arm", cluster = "village", strata = "block"),
  pairs = trial(difference_in_means(y ~ pair_arm, d[d$first == 1, ], blocks = pair), treatment = "pair_arm", strata = "pair"),
  paired_clusters = trial(difference_in_means(y ~ pair_arm, d, blocks = pair, clusters = village), treatment = "pair_arm", cluster = "village", strata = "pair"),
  weights = trial(difference_in_means(y ~ arm, d, weights = weight), treatment = "arm", weights = "weight"),
  weighted_blocks = trial(difference_in_means(y ~ arm, d, weights = weight, blocks = block), treatment = "arm", weights = "weight", strata = "block"),
  weighted_clusters = trial(difference_in_means(y ~ village_arm, d, weights = weight, clusters = village), treatment = "village_arm", weights = "weight", cluster = "village"),
  weighted_mean = sampled(svymean(~y, weighted), outcome = "y", weights = "weight"),
  stratified_mean = sampled(svymean(~y, stratified), outcome = "y", strata = "block"),
  clustered_mean = sampled(svymean(~y, clustered), outcome = "y", weights = "weight", cluster = "village"),
  survey_mean = sampled(svymean(~y, full), outcome = "y", weights = "weight", cluster = "village", strata = "block"),
  survey_difference = sampled(svyglm(y ~ arm, clustered), outcome = "y", treatment = "arm", weights = "weight", cluster = "village"),
  survey_risk_ratio = sampled(svyglm(died ~ arm, clustered, family = quasipoisson()), outcome = "died", treatment = "arm", scale = "ratio", weights = "weight", cluster = "village"),
  survey_odds_ratio = sampled(svyglm(died ~ arm, clustered, family = quasibinomial()), outcome = "died", treatment = "arm", scale = "odds_ratio", weights = "weight", cluster = "village"),
  survey_count_ratio = sampled(svyglm(visits ~ arm, weighted, family = quasipoisson()), outcome = "visits", treatment = "arm", scale = "ratio", weights = "weight"),
  risk_ratio = counted("RR", "ratio"),
  odds_ratio = counted("OR", "odds_ratio"),
  restricted_mean = area(survfit(Surv(days, event) ~ 1, d)),
  restricted_difference = area(survfit(Surv(days, event) ~ arm, d), treatment = "arm"),
  weighted_survival = list(source = "survival", keys = c(survival, treatment = "arm", weights = "weight"), estimate = unname(diff(curves[, "rmean"]))),
  clustered_survival = case("survival and estimatr", c(survival, treatment = "village_arm", cluster = "village"), coef(by_village)[2], by_village$std.error[2], by_village$df[2])
)
writeLines(jsonlite::toJSON(cases, auto_unbox = TRUE, digits = 12, pretty = TRUE), "answers.json")
