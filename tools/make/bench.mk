# `make bench`. tools/bench/workloads/heap.h describes the builds of a workload.

BENCH_PACKAGES := $(BUILD_PACKAGES) $(PROGRAM_PACKAGES) \
	libgc-dev libmimalloc2.0 libjemalloc2 libtcmalloc-minimal4 w3m neko libseccomp-dev

WORKLOADS := tools/bench/workloads
WORKLOAD_HEADERS := $(wildcard $(WORKLOADS)/*.h include/*.h)
WORKLOADS_WITH_VARIANTS := $(shell grep -lw NEW $(WORKLOADS)/*.c)
workload_builds = $(patsubst $(WORKLOADS)/%.c,$(BUILD)/bench/%-$(1),$(2))
LIBGC_WORKLOADS := $(WORKLOADS)/watched.c
BENCH_PROGRAMS := $(call workload_builds,libgc,$(LIBGC_WORKLOADS)) \
	$(call workload_builds,free,$(filter-out $(LIBGC_WORKLOADS),$(wildcard $(WORKLOADS)/*.c))) \
	$(foreach variant,leak libgc tracked,$(call workload_builds,$(variant),$(WORKLOADS_WITH_VARIANTS)))

BUILD_WORKLOAD = mkdir -p $(@D) && $(CC) $(LANGUAGE) $(WARNINGS) $(CFLAGS) -pthread -o $@ $<

.PHONY: bench bench-programs bench-snapshots counted-libraries

bench:
	@$(INSTALL_PACKAGES) $(BENCH_PACKAGES)
	@echo "Building the benchmarks"
	@+$(SUBMAKE) bench-programs counted-libraries
	@$(PYTHON) tools/bench/bench.py --build $(BUILD) $(ARGS) $(ONLY)

# The usual library leaves its fast paths when it finds itself under Valgrind.
counted-libraries:
	@+$(SUBMAKE) BUILD=$(BUILD)/counted CFLAGS='$(CFLAGS) -DNVALGRIND -w' \
		$(BUILD)/counted/libbesom.so $(BUILD)/counted/compat/libgc.so.1

bench-programs: all $(BUILD)/bench/confined $(BUILD)/bench/libgc_malloc.so $(BENCH_PROGRAMS)

$(BUILD)/bench/libgc_malloc.so: tools/bench/libgc_malloc.c
	$(BUILD_WORKLOAD) -shared -fPIC -fno-builtin -Wl,-Bsymbolic-functions -lgc

$(BUILD)/bench/confined: tests/programs/confined.c
	$(BUILD_WORKLOAD) -Wno-conversion -lseccomp

$(BUILD)/bench/%-free: $(WORKLOADS)/%.c $(WORKLOAD_HEADERS)
	$(BUILD_WORKLOAD)

$(BUILD)/bench/%-leak: $(WORKLOADS)/%.c $(WORKLOAD_HEADERS)
	$(BUILD_WORKLOAD) -DLEAK

$(BUILD)/bench/%-libgc: $(WORKLOADS)/%.c $(WORKLOAD_HEADERS)
	$(BUILD_WORKLOAD) -DBOEHM -lgc

$(BUILD)/bench/%-tracked: $(WORKLOADS)/%.c $(WORKLOAD_HEADERS) | $(BUILD)/libbesom.so
	$(BUILD_WORKLOAD) -DBESOM -L$(BUILD) -Wl,-rpath,'$$ORIGIN/..' -lbesom

# `make bench-snapshots`: the time and memory that the command needs for large snapshots.
SNAPSHOT_SHAPES ?= list tree graph
SNAPSHOT_BLOCKS ?= 1000000 10000000

bench-snapshots:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) time
	@+$(SUBMAKE) all $(BUILD)/bench/large_heap
	@set -e; cd $(BUILD)/bench; for shape in $(SNAPSHOT_SHAPES); do for blocks in $(SNAPSHOT_BLOCKS); do \
		../besom run --reclaim=off --snapshot=heap.snap -- ./large_heap $$shape $$blocks; \
		for job in 'leaks --error-exitcode=0 heap.snap' 'why heap.snap build' 'diff heap.snap heap.snap'; do \
			env time -o timing -f '%e s, %M KiB' ../besom $$job >report 2>&1; \
			echo "$$shape of $$blocks blocks, $${job%% *}: $$(cat timing)"; \
		done; rm heap.snap; done; done

$(BUILD)/bench/large_heap: tools/bench/large_heap.c
	$(BUILD_WORKLOAD)
