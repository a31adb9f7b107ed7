# `make test` also builds the libraries for AArch64, with no header or library but the compiler's,
# and checks a model of its memory ordering. `make bench-aarch64` counts its fast paths.

CROSS_PACKAGES := gcc-aarch64-linux-gnu libc6-dev-arm64-cross
CROSS_BUILD := $(BUILD)/aarch64
CROSS_MAKE = $(SUBMAKE) CC='aarch64-linux-gnu-gcc --sysroot=/nonexistent' BUILD=$(CROSS_BUILD) \
	CFLAGS='-O2 -Werror'

TEST_PACKAGES += spin

ifeq ($(MACHINE),x86_64)
TEST_PACKAGES += $(CROSS_PACKAGES) qemu-user
LINT_PACKAGES += $(CROSS_PACKAGES)

test-programs: cross-library
endif

.PHONY: cross-library bench-aarch64

cross-library:
	@+$(CROSS_MAKE) library >/dev/null

bench-aarch64:
	@$(INSTALL_PACKAGES) python3 $(CROSS_PACKAGES) qemu-user
	@+$(CROSS_MAKE) library $(addprefix $(CROSS_BUILD)/bench/paths-,free tracked) >/dev/null
	@$(PYTHON) tools/bench/aarch64_instructions.py $(CROSS_BUILD)
