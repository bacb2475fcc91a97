# glmnet_path.R ROWS COLUMNS TOLERANCE HOPELESS: reads x.bin, y.bin and alphas.bin, writes path.bin,
# prints seconds. It runs three times, or once if that takes more than HOPELESS seconds.
suppressMessages(library(glmnet))
arguments <- as.numeric(commandArgs(TRUE))
x <- matrix(readBin("x.bin", "double", arguments[1] * arguments[2]), arguments[1])
y <- readBin("y.bin", "double", arguments[1])
alphas <- readBin("alphas.bin", "double", 1000)
kind <- if (nrow(x) > ncol(x)) "covariance" else "naive"
invisible(glmnet(x[, 1:2], y, lambda = alphas[1:2]))  # the first call loads code
times <- c()
while (length(times) == 0 || (length(times) < 3 && min(times) <= arguments[4])) {
  start <- Sys.time()
  fit <- glmnet(x, y, lambda = alphas, thresh = arguments[3], maxit = 1e7, standardize = FALSE,
                intercept = FALSE, type.gaussian = kind)
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
writeBin(as.vector(as.matrix(fit$beta)), "path.bin")
cat(median(times))
