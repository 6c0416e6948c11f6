# Makes the other files of this folder: Rscript reference.R
library(survival)
set.seed(22)
n <- 400
score <- 10 * sample(30:99, n, replace = TRUE) # coarse, so that there are ties
rows <- data.frame(ref = paste0("sim/s", 1:n), kind = "mcp", day = "2026-09-01", score = score,
                   failed = rbinom(n, 1, plogis(2.5 - score / 180)), uptime = round(pmin(1, runif(n, 0.5, 1.2) + score / 5000), 1))
write.csv(rows, "rows.csv", row.names = FALSE)
grade <- cut(score, c(0, 400, 550, 700, 850, 1001), c("E", "D", "C", "B", "A"), right = FALSE)
bands <- t(sapply(c("A", "B", "C", "D", "E"), function(g) {
  k <- sum(rows$failed[grade == g])
  c(sum(grade == g), k, suppressWarnings(prop.test(k, sum(grade == g), correct = FALSE))$conf.int)
}))
save <- function(x, name) write.table(x, name, sep = ",", row.names = FALSE, col.names = FALSE)
save(bands, "bands.csv") # n, failed, Wilson's interval
save(t(c(concordance(I(1 - failed) ~ score, rows)$concordance, concordance(I(1 - failed) ~ uptime, rows)$concordance)), "auc.csv")

entry <- ifelse(runif(n) < 0.3, sample(1:40, n, replace = TRUE), 0)
fails <- entry + ceiling(rexp(n, 1 / 60))
ends <- entry + sample(1:90, n, replace = TRUE)
lives <- data.frame(entry, exit = pmin(fails, ends), failed = as.integer(fails <= ends))
save(lives, "lives.csv")
curve <- summary(survfit(Surv(entry, exit, failed) ~ 1, lives))
save(with(curve, cbind(time, n.risk, n.event, surv, lower, upper)), "curve.csv")
