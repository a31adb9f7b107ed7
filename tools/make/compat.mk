# libgc.so.1, which runs programs that were linked with libgc on Besom.

LAYER := $(BUILD)/compat/libgc.so.1
LAYER_OBJECTS := $(patsubst %,$(BUILD)/%.o,$(wildcard lib/libgc/*.c) lib/base/message.c)

LIBGC_CLIENTS := libgc-dev w3m poke neko guile-3.0 ecl crystal

TEST_PACKAGES += $(LIBGC_CLIENTS) mmv
# The suites come from the source packages. Guile 2.2's serves where a mirror lacks that of 3.0.
SOAK_PACKAGES += $(LIBGC_CLIENTS) g++ dpkg-dev pkgconf guile-3.0-dev guile-2.2-libs
BENCH_PACKAGES += $(LIBGC_CLIENTS)

library: $(LAYER)

# libc is named before Besom so that malloc stays glibc's however the layer is loaded. Besom lies
# one folder up, both here and once installed.
$(LAYER): $(LAYER_OBJECTS) $(BUILD)/$(SONAME)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(@F),-rpath,'$$ORIGIN/..' \
		-Wl,-z,now,-z,nodelete,-z,defs,-Bsymbolic-functions \
		-o $@ $(LAYER_OBJECTS) -lc $(BUILD)/$(SONAME)

-include $(LAYER_OBJECTS:.o=.d)
