/* <rushlight/sharding.h> on a GPU. */
#include "gpu_support.h"
#include "sharding_trial.h"

TEST(each_route_gets_its_indices_and_gives_its_rows) {
    try_random_shards(GPU(0), 20, 200);
}

TEST(bad_input_is_refused_or_repaired) {
    try_bad_input(GPU(0));
}

RUN_TESTS(GPU_CASE(each_route_gets_its_indices_and_gives_its_rows),
          GPU_CASE(bad_input_is_refused_or_repaired))
