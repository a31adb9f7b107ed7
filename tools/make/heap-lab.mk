# heap-lab watches the collector from inside, so it links the library's objects, not the library.

HEAP_LAB_OBJECTS := $(patsubst demos/heap-lab/%,$(BUILD)/heap-lab/%.o,$(wildcard demos/heap-lab/*.c))

all: $(BUILD)/demos/heap-lab

$(BUILD)/demos/heap-lab: $(HEAP_LAB_OBJECTS) $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,-z,now -o $@ $^

$(BUILD)/heap-lab/%.o: demos/heap-lab/%
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) -Ilib $(WARNINGS) $(CFLAGS) -MMD -MP -c -o $@ $<

lint-tidy/demos/heap-lab/%: LANGUAGE += -Ilib

-include $(HEAP_LAB_OBJECTS:.o=.d)
