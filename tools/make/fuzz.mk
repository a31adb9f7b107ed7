# `make fuzz`: each parser under libFuzzer, ASan and UBSan, for SECONDS_EACH seconds.
# ONLY='trace options' selects. What it has learnt stays in $(BUILD)/fuzz for the next run.

SECONDS_EACH ?= 60
FUZZ_PACKAGES := $(BUILD_PACKAGES) clang libclang-rt-dev llvm
FUZZ_FLAGS := -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
FUZZERS := $(patsubst tests/fuzz/%_fuzzer.c,%,$(wildcard tests/fuzz/*_fuzzer.c))

.PHONY: fuzz

fuzz:
	@$(INSTALL_PACKAGES) $(FUZZ_PACKAGES)
	@echo "Building the fuzzers"
	@+$(SUBMAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(FUZZ_FLAGS)' \
		$(patsubst %,$(BUILD)/fuzz/%_fuzzer,$(or $(ONLY),$(FUZZERS)))
	@tests/fuzz/run $(BUILD)/fuzz $(SECONDS_EACH) $(or $(ONLY),$(FUZZERS))

$(BUILD)/%_fuzzer: tests/fuzz/%_fuzzer.c tests/fuzz/fuzzer.c tests/fuzz/fuzzer.h \
		$(filter-out %/main.c.o,$(COMMAND_OBJECTS)) $(SHARED_WITH_COMMAND)
	$(CC) $(COMMAND_FLAGS) $(WARNINGS) $(CFLAGS) -fsanitize=fuzzer -Wl,--wrap=elf_file_open \
		-o $@ $(filter-out %.h,$^) $(COMMAND_LIBRARIES)
