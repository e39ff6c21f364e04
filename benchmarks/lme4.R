# Prints the median seconds of a fit with a random effect of treatment, and its interval.
suppressMessages(library(lme4))
rows <- read.csv(commandArgs(TRUE)[1])
covariates <- grep("^x", names(rows), value = TRUE)
rows$w1 <- ave(rows$x1, rows$site)
rows$w2 <- ave(rows$x2, rows$site)
fixed <- paste("y1 ~ t * (", paste(c(covariates, "w1", "w2"), collapse = " + "), ")")
seconds <- replicate(7, system.time({
  fit <- suppressMessages(lmer(as.formula(paste(fixed, "+ (1 + t | site)")), rows))
  confint(fit, method = "Wald")
})[["user.self"]])
cat(median(seconds))
