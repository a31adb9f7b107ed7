# `make test` also builds the libraries for AArch64, with no header or library but the compiler's.

TEST_PACKAGES += spin

ifeq ($(MACHINE),x86_64)
CROSS_PACKAGES := gcc-aarch64-linux-gnu libc6-dev-arm64-cross
TEST_PACKAGES += $(CROSS_PACKAGES) qemu-user
LINT_PACKAGES += $(CROSS_PACKAGES)

test-programs: cross-library
endif

.PHONY: cross-library

cross-library:
	@+$(SUBMAKE) CC='aarch64-linux-gnu-gcc --sysroot=/nonexistent' BUILD=$(BUILD)/aarch64 \
		CFLAGS='-O2 -Werror' library >/dev/null
