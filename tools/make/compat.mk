# libgc.so.1, which runs programs that were linked with libgc on Besom.

LAYER := $(BUILD)/compat/libgc.so.1
LAYER_OBJECTS := $(patsubst %,$(BUILD)/%.o,$(wildcard lib/libgc/*.c) lib/base/message.c)

TEST_PACKAGES += libgc-dev w3m poke neko mmv

library: $(LAYER)

# libc is named before Besom so that malloc stays glibc's however the layer is loaded. Besom lies
# one folder up, both here and once installed.
$(LAYER): $(LAYER_OBJECTS) $(BUILD)/$(SONAME)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(@F),-rpath,'$$ORIGIN/..' \
		-Wl,-z,now,-z,nodelete,-z,defs,-Bsymbolic-functions \
		-o $@ $(LAYER_OBJECTS) -lc $(BUILD)/$(SONAME)

-include $(LAYER_OBJECTS:.o=.d)
