# `besom profile` compresses its pprof files with zlib, whose headers come with libelf's. Its tests
# compare it with heaptrack, and read those files with Go's pprof.

COMMAND_LIBRARIES += -lz
TEST_PACKAGES += heaptrack golang-go
BENCH_PACKAGES += heaptrack
