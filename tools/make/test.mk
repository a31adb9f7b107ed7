# The targets that run things. Each installs its packages, and only then builds.

# Debian's own interpreter is the one that sees Debian's Python packages.
PYTHON ?= /usr/bin/python3
JOBS ?= 2
# One more than the cores, because many tests sleep for half of their time.
TEST_JOBS ?= $$(($(JOBS) + 1))

INSTALL_PACKAGES := tools/make/packages install
BUILD_PACKAGES := gcc libc6-dev binutils libjansson-dev libelf-dev libdw-dev libunwind-dev valgrind \
	libiberty-dev libmicrohttpd-dev
PROGRAM_PACKAGES := python3 perl lua5.4 sqlite3 jq gawk git xz-utils libxml2-utils time
# systemd is only for the lists of system calls that systemd-analyze prints.
CONFINEMENT_PACKAGES := libseccomp-dev systemd
TEST_PACKAGES := $(BUILD_PACKAGES) $(PROGRAM_PACKAGES) g++ clang libcmocka-dev gdb strace \
	python3-pytest python3-pytest-xdist python3-selenium chromium chromium-driver libjemalloc2 \
	python3-prometheus-client libgc-dev pkgconf groff-base $(CONFINEMENT_PACKAGES)
# The servers come with services, which start at the next boot, so only `make soak` asks for them.
SOAK_PACKAGES := $(BUILD_PACKAGES) python3-pytest libpython3.11-testsuite nodejs \
	redis-server redis-tools python3-redis memcached python3-pymemcache haproxy php-cli postgresql \
	nginx prometheus $(CONFINEMENT_PACKAGES)

SUBMAKE = $(MAKE) --no-print-directory --silent $(if $(findstring jobserver,$(MAKEFLAGS)),,-j$(JOBS))
PYTEST = BESOM_BUILD='$(abspath $(BUILD))' CC='$(CC)' \
	$(if $(CONFINED),$(PYTHON) tests/confinement.py $(CONFINED)) \
	$(PYTHON) -m pytest -c tests/pytest.ini $(if $(ONLY),-k '$(ONLY)')

MALLOC_FAMILY := malloc calloc realloc free aligned_alloc posix_memalign strdup strndup
TEST_WARNINGS := -Wall -Wextra -Wno-unused-parameter
TEST_FLAGS := $(LANGUAGE) -Itests -pthread $(MALLOC_FAMILY:%=-fno-builtin-%)
UNIT_TEST_FLAGS := $(TEST_FLAGS) -Ilib -fno-strict-aliasing
CASE_FLAGS := -std=gnu11 -Iinclude -fno-builtin -pthread
UBSAN_FLAGS := -fsanitize=undefined -fno-sanitize-recover=all

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
API_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/api/*_test.c))
CASE_PLUGINS := $(patsubst %.c,$(BUILD)/%.so,$(wildcard tests/cases/*.plugin.c))
CASES := $(patsubst %.c,$(BUILD)/%,$(filter-out %.plugin.c,$(wildcard tests/cases/*.c)))

.PHONY: demo soak test test-programs cmocka-programs

demo:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES)
	@+$(SUBMAKE) all
	@echo "demos/leaky_server.c leaks one request in four. On glibc's malloc:"
	@echo "$$ $(BUILD)/demos/leaky_server"
	@$(BUILD)/demos/leaky_server
	@echo
	@echo "The same binary under Besom:"
	@echo "$$ $(BUILD)/besom run -- $(BUILD)/demos/leaky_server"
	@$(BUILD)/besom run -- $(BUILD)/demos/leaky_server

test:
	@$(INSTALL_PACKAGES) $(TEST_PACKAGES)
	@echo "Building the tests"
	@+$(SUBMAKE) test-programs
	@$(PYTEST) -n $(TEST_JOBS) tests --ignore tests/soak --ignore tests/machine -m 'not exhaustive'

soak:
	@$(INSTALL_PACKAGES) $(SOAK_PACKAGES)
	@+$(SUBMAKE) all
	@SOAK_OPTIONS='$(OPTIONS)' $(PYTEST) --verbose tests/soak

test-programs: all cmocka-programs $(CASES) $(CASE_PLUGINS)
	@+$(SUBMAKE) BUILD=$(BUILD)/ubsan CFLAGS='$(CFLAGS) $(UBSAN_FLAGS)' cmocka-programs

cmocka-programs: $(BUILD)/libbesom.so $(UNIT_TESTS) $(API_TESTS)

$(BUILD)/tests/unit/%: tests/unit/%.c $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(UNIT_TEST_FLAGS) $(TEST_WARNINGS) $(CFLAGS) -MMD -MP -Wl,-z,now -o $@ $< \
		$(LIBRARY_OBJECTS) -lcmocka

$(BUILD)/tests/api/%: tests/api/%.c | $(BUILD)/libbesom.so
	@mkdir -p $(@D)
	$(CC) $(TEST_FLAGS) $(TEST_WARNINGS) $(CFLAGS) -MMD -MP -o $@ $< \
		-L$(BUILD) -Wl,-rpath,'$$ORIGIN/../..' -lbesom -lcmocka

# A case depends on what the optimiser leaves on the stack, so CFLAGS does not apply.
$(BUILD)/tests/cases/%.plugin.so: tests/cases/%.plugin.c
	@mkdir -p $(@D)
	$(CC) $(CASE_FLAGS) -O2 -g -MMD -MP -shared -fPIC -o $@ $<

$(BUILD)/tests/cases/%: tests/cases/%.c
	@mkdir -p $(@D)
	$(CC) $(CASE_FLAGS) -O2 -g -MMD -MP -o $@ $<

-include $(wildcard $(BUILD)/tests/*/*.d)
