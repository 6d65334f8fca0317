add_custom_target(fuzzers)
