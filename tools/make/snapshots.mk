# `make bench-snapshots`: the time and memory that the command needs for large snapshots.

SNAPSHOT_SHAPES ?= list tree graph
SNAPSHOT_BLOCKS ?= 1000000 10000000

.PHONY: bench-snapshots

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
