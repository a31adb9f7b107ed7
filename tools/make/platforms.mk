# `make platforms`. docs/platforms.md says what it runs.

PLATFORMS_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/besom
PLATFORMS_PACKAGES := python3 debootstrap debian-archive-keyring qemu-system-x86 e2fsprogs \
	mmdebstrap qemu-system-arm cpio
# For each of the other systems.
PLATFORM_TEST_PACKAGES := $(BUILD_PACKAGES) $(CONFINEMENT_PACKAGES) make g++ libcmocka-dev strace \
	iproute2 python3-pytest python3-pytest-xdist python3-selenium
ARM_LIBRARIES := $(filter lib%-dev,$(BUILD_PACKAGES)) libcmocka-dev
ARM_TEST_PACKAGES := $(BUILD_PACKAGES) libcmocka-dev libgc-dev make g++ mawk mount iproute2 strace \
	git time lua5.4 sqlite3 python3-pytest python3-pytest-xdist python3-selenium

.PHONY: platforms platform-programs arm-programs

platforms:
	@$(INSTALL_PACKAGES) $(PLATFORMS_PACKAGES)
	@mkdir -p '$(PLATFORMS_CACHE)' $(BUILD)/platforms
	@$(if $(filter 0,$(shell id -u)),,sudo) $(PYTHON) -B tools/platforms/platforms.py \
		--cache '$(PLATFORMS_CACHE)' --build $(BUILD)/platforms \
		--packages '$(PLATFORM_TEST_PACKAGES)' --arm-libraries '$(ARM_LIBRARIES)' \
		--arm-packages '$(ARM_TEST_PACKAGES)' $(ONLY)

platform-programs: all $(API_TESTS) $(CASES) $(CASE_PLUGINS) $(BUILD)/libcmocka.so.0

arm-programs: all cmocka-programs $(CASES) $(CASE_PLUGINS)

# The API tests find it here when they run on another release: cmocka 2 dropped functions.
$(BUILD)/libcmocka.so.0:
	@mkdir -p $(@D)
	cp "$$($(CC) -print-file-name=$(@F))" $@
