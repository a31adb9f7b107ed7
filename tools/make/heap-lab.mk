# heap-lab watches the collector from inside, so it links the library's objects, not the library.
# Its server links none of them. Both borrow the command's code for recordings and pages.

lab_objects = $(patsubst demos/heap-lab/%,$(BUILD)/heap-lab/%.o,$(wildcard demos/heap-lab/$(1)))
lab_borrows = $(patsubst %,$(BUILD)/tools/besom/%.c.o,$(1) support/files support/support support/text)

HEAP_LAB_OBJECTS := $(call lab_objects,*.c)
HEAP_LAB_SERVER_OBJECTS := $(call lab_objects,server/*.c)
HEAP_LAB_INCLUDES := -Ilib -Itools/besom

all: $(BUILD)/demos/heap-lab
all $(BUILD)/demos/heap-lab: DEMO_HEADERS := microhttpd.h=libmicrohttpd-dev

$(BUILD)/demos/heap-lab: $(HEAP_LAB_OBJECTS) $(call lab_borrows,view/recording) $(LIBRARY_OBJECTS) \
		| $(BUILD)/demos/heap-lab-server
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,-z,now -o $@ $^ -ljansson

$(BUILD)/demos/heap-lab-server: $(HEAP_LAB_SERVER_OBJECTS) $(call lab_borrows,page/page)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lmicrohttpd -ljansson

$(BUILD)/heap-lab/%.o: demos/heap-lab/% | needed-headers
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(HEAP_LAB_INCLUDES) $(WARNINGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# The assembler embeds these, so the compiler's dependency lists lack them.
$(HEAP_LAB_SERVER_OBJECTS): $(wildcard tools/viewer/*)

lint-tidy/demos/heap-lab/%: LANGUAGE += $(HEAP_LAB_INCLUDES)

-include $(HEAP_LAB_OBJECTS:.o=.d) $(HEAP_LAB_SERVER_OBJECTS:.o=.d)
