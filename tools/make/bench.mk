# `make bench`. tools/bench/workloads/heap.h describes the builds of a workload.

BENCH_PACKAGES := $(BUILD_PACKAGES) $(PROGRAM_PACKAGES) \
	libgc-dev libmimalloc2.0 libjemalloc2 libtcmalloc-minimal4 w3m neko

WORKLOADS := tools/bench/workloads
WORKLOAD_HEADERS := $(wildcard $(WORKLOADS)/*.h include/*.h)
WORKLOADS_WITH_VARIANTS := $(shell grep -lw NEW $(WORKLOADS)/*.c)
workload_builds = $(patsubst $(WORKLOADS)/%.c,$(BUILD)/bench/%-$(1),$(2))
BENCH_PROGRAMS := $(call workload_builds,free,$(wildcard $(WORKLOADS)/*.c)) \
	$(foreach variant,leak libgc tracked,$(call workload_builds,$(variant),$(WORKLOADS_WITH_VARIANTS)))

BUILD_WORKLOAD = mkdir -p $(@D) && $(CC) $(LANGUAGE) $(WARNINGS) $(CFLAGS) -pthread -o $@ $<

.PHONY: bench bench-programs counted-libraries

bench:
	@$(INSTALL_PACKAGES) $(BENCH_PACKAGES)
	@echo "Building the benchmarks"
	@+$(SUBMAKE) bench-programs counted-libraries
	@$(PYTHON) tools/bench/bench.py --build $(BUILD) $(ARGS) $(ONLY)

# The usual library leaves its fast paths when it finds itself under Valgrind.
counted-libraries:
	@+$(SUBMAKE) BUILD=$(BUILD)/counted CFLAGS='$(CFLAGS) -DNVALGRIND -w' \
		$(BUILD)/counted/compat/libgc.so.1

bench-programs: all $(BUILD)/bench/libgc_malloc.so $(BENCH_PROGRAMS)

$(BUILD)/bench/libgc_malloc.so: tools/bench/libgc_malloc.c
	$(BUILD_WORKLOAD) -shared -fPIC -fno-builtin -Wl,-Bsymbolic-functions -lgc

$(BUILD)/bench/%-free: $(WORKLOADS)/%.c $(WORKLOAD_HEADERS)
	$(BUILD_WORKLOAD)

$(BUILD)/bench/%-leak: $(WORKLOADS)/%.c $(WORKLOAD_HEADERS)
	$(BUILD_WORKLOAD) -DLEAK

$(BUILD)/bench/%-libgc: $(WORKLOADS)/%.c $(WORKLOAD_HEADERS)
	$(BUILD_WORKLOAD) -DBOEHM -lgc

$(BUILD)/bench/%-tracked: $(WORKLOADS)/%.c $(WORKLOAD_HEADERS) | $(BUILD)/libbesom.so
	$(BUILD_WORKLOAD) -DBESOM -L$(BUILD) -Wl,-rpath,'$$ORIGIN/..' -lbesom
