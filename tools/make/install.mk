# `make install`, `make uninstall` and `make dist`.

PREFIX ?= /usr/local
LIBDIR ?= lib
TARBALL := $(BUILD)/besom-$(VERSION).tar.gz

.PHONY: install uninstall dist

# Through the environment, where a path needs no quoting.
install uninstall: export PREFIX := $(PREFIX)
install uninstall: export LIBDIR := $(LIBDIR)
install uninstall: export DESTDIR := $(DESTDIR)

install: $(BUILD)/besom $(BUILD)/$(SONAME) $(BUILD)/libbesom.a \
	$(BUILD)/compat/libgc.so.1

install uninstall:
	@tools/make/install $@ $(BUILD) $(VERSION) $(SONAME)

dist:
	@mkdir -p $(BUILD)
	@tools/make/dist $(TARBALL)
	@echo $(TARBALL)
