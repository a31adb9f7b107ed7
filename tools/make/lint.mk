# `make lint` and `make format`. Each check is a target of its own, such as `make lint-tidy`.

LINT_PACKAGES += $(BUILD_PACKAGES) clang-format clang-tidy shellcheck black flake8 mypy \
	node-typescript libcmocka-dev libgc-dev libseccomp-dev

find_files = $(sort $(shell find $(wildcard $(1)) -name '$(2)'))
C_FILES = $(call find_files,include lib tools demos tests,*.[ch]) $(call find_files,tests,*.cc)
SCRIPT_FILES = $(call find_files,tools tests,*.js)
PYTHON_FILES = $(call find_files,tools demos tests,*.py)
SHELL_FILES = $(shell grep -rlE '^.!/(usr/)?bin/(env )?(ba)?sh' $(wildcard .ci tools demos tests))
VIEWER_SCRIPTS = $(call find_files,tools,*.js)
BLACK := $(PYTHON) -m black --quiet --line-length 100

LIBRARY_LAYERS := arch base glibc os heap dirty roots world mark weak twin collect alloc checkers leaks \
	profile audit report process api interpose libgc
# The first three are the library's, for the options and formats that the command shares with it.
COMMAND_LAYERS := arch base libgc support page launch symbols suppressions snapshot \
	control audit pauses leaks profile explain view

# Most of lint's time goes to the few functions whose paths the analyser can never exhaust, and is
# in proportion to this limit. `make lint ANALYSER_STEPS=225000` goes as deep as clang's default.
ANALYSER_STEPS ?= 75000
TIDY := clang-tidy --quiet $(addprefix --extra-arg=,-Xclang -analyzer-config -Xclang \
	max-nodes=$(ANALYSER_STEPS))

# The flags that file $(1) is compiled with.
flags_for = $(or $(if $(filter lib/arch/%/,$(dir $(1))),$(LIBRARY_FLAGS) \
		--target=$(word 3,$(subst /, ,$(1)))-linux-gnu), \
	$(if $(filter lib/%,$(1)),$(LIBRARY_FLAGS)), \
	$(if $(filter tools/besom/% tests/fuzz/%,$(1)),$(COMMAND_FLAGS)), \
	$(if $(filter tests/cases/%,$(1)),$(CASE_FLAGS)), \
	$(if $(filter tests/%,$(1)),$(UNIT_TEST_FLAGS)),$(LANGUAGE))

.PHONY: format lint lint-format lint-layers lint-warnings lint-tidy lint-scripts

format:
	@clang-format -i $(C_FILES) $(SCRIPT_FILES)
	@$(BLACK) $(PYTHON_FILES)

lint:
	@$(INSTALL_PACKAGES) $(LINT_PACKAGES)
	@+$(SUBMAKE) --keep-going --output-sync lint-format lint-layers lint-scripts lint-warnings lint-tidy
	@echo "lint found nothing"

lint-format:
	@clang-format --dry-run --Werror $(C_FILES) $(SCRIPT_FILES)
	@$(BLACK) --check --diff $(PYTHON_FILES)

lint-layers:
	@tools/make/check-layers lib '$(LIBRARY_LAYERS)'
	@tools/make/check-layers tools/besom '$(COMMAND_LAYERS)'

lint-scripts:
	@shellcheck $(SHELL_FILES)
	@$(PYTHON) -m flake8 --max-line-length 100 --extend-ignore E203 $(PYTHON_FILES)
	@$(PYTHON) -m mypy --strict --no-error-summary --cache-dir $(BUILD)/mypy \
		$(filter-out tests/%,$(PYTHON_FILES))
	@tsc --allowJs --checkJs --strict --noEmit --noUnusedLocals --target es2020 $(VIEWER_SCRIPTS)

# A real build, because some warnings come only from the optimiser.
lint-warnings:
	@+$(SUBMAKE) BUILD=$(BUILD)/strict CFLAGS='$(CFLAGS) -g0 -Werror' all bench-programs

lint-tidy: $(addprefix lint-tidy/,$(filter %.c,$(C_FILES)))

lint-tidy/%:
	@said=$$($(TIDY) $* -- $(call flags_for,$*) 2>&1) || { echo "$$said"; exit 1; }

# These are compiled with parts of the command.
lint-tidy/tests/programs/checks_%: UNIT_TEST_FLAGS += -Itools/besom
