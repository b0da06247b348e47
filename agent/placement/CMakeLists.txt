hotconf_layer(placement USES selectors)
# Scores are truncated, so a fused multiply-add would change some of them by a whole point.
target_compile_options(hotconf_placement PRIVATE -ffp-contract=off)
