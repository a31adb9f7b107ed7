BUILD ?= build
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes
LIBRARY_FLAGS := -std=gnu11 -D_GNU_SOURCE -Iinclude -Ilib -fPIC -fvisibility=hidden -fno-plt \
	-fno-builtin-malloc -fno-builtin-calloc -fno-builtin-free -fno-strict-aliasing -U_FORTIFY_SOURCE
LIBRARY_OBJECTS := $(patsubst %,$(BUILD)/%.o,$(wildcard lib/*/*.c lib/*/*.S))

$(BUILD)/libbesom.so: $(LIBRARY_OBJECTS)
	$(CC) $(CFLAGS) -shared -Wl,-z,now,-z,nodelete,-z,defs,-Bsymbolic-functions -o $@ $^

$(BUILD)/lib/%.o: lib/%
	@mkdir -p $(@D)
	$(CC) $(LIBRARY_FLAGS) $(WARNINGS) $(CFLAGS) -MMD -MP -c -o $@ $<

-include $(LIBRARY_OBJECTS:.o=.d)
