# besom-memcheck, and the real tools that it and the names are tested against.

MEMCHECK_OBJECTS := $(patsubst %,$(BUILD)/%.o,$(wildcard tools/memcheck/*.c))

TEST_PACKAGES += rustc debuginfod dwz iproute2 cmake

# No test or benchmark may ask the developer's servers.
unexport DEBUGINFOD_URLS

all: $(BUILD)/besom-memcheck

# An archive, so that it gets only the parts of the command that it uses.
$(BUILD)/command.a: $(filter-out %/main.c.o,$(COMMAND_OBJECTS)) $(SHARED_WITH_COMMAND)
	rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/besom-memcheck: $(MEMCHECK_OBJECTS) $(BUILD)/command.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(COMMAND_LIBRARIES)

$(BUILD)/tools/memcheck/%.o: tools/memcheck/% | needed-headers
	@mkdir -p $(@D)
	$(CC) $(COMMAND_FLAGS) $(WARNINGS) $(CFLAGS) -MMD -MP -c -o $@ $<

lint-tidy/tools/memcheck/%: LANGUAGE := $(COMMAND_FLAGS)

-include $(MEMCHECK_OBJECTS:.o=.d)
