# The real tools that names, and the fit with CTest, are tested against.

TEST_PACKAGES += rustc debuginfod dwz iproute2 cmake

# No test or benchmark may ask the developer's servers.
unexport DEBUGINFOD_URLS
