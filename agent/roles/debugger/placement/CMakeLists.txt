hotconf_layer(USES base/kube)
# Scores are truncated, so a fused multiply-add would change some of them by a whole point.
target_compile_options(${layer} PRIVATE -ffp-contract=off)
