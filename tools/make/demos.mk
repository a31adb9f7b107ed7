# build/demos/refcount-vs-tracing. It borrows the command's code for its labels and its page.

COMPARISON_SOURCES := $(wildcard demos/refcount-vs-tracing/*.c)
COMPARISON_BORROWED := $(patsubst %,$(BUILD)/tools/besom/%.c.o,page/page \
	support/files support/support support/text support/units)
COMPARISON_INCLUDES := -Ilib -Itools/besom

# The leak hunt's client.
TEST_PACKAGES += curl

all: $(BUILD)/demos/refcount-vs-tracing

$(BUILD)/demos/refcount-vs-tracing: $(COMPARISON_SOURCES) $(COMPARISON_BORROWED) include/besom.h \
		$(wildcard demos/refcount-vs-tracing/*.h tools/viewer/*) | $(BUILD)/libbesom.so
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(COMPARISON_INCLUDES) $(WARNINGS) $(CFLAGS) $(LDFLAGS) -o $@ \
		$(COMPARISON_SOURCES) $(COMPARISON_BORROWED) \
		-L$(BUILD) -Wl,-rpath,'$$ORIGIN/..' -lbesom -ljansson -lm

lint-tidy/demos/refcount-vs-tracing/%: LANGUAGE += $(COMPARISON_INCLUDES)
