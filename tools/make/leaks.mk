# What the tests and benchmarks of `besom leaks` need: real programs, and the tools that it replaces.
TEST_PACKAGES += golang-go libglib2.0-0
SOAK_PACKAGES += heaptrack libglib2.0-0
