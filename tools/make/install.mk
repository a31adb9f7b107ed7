# `make install`, `make uninstall`, `make dist` and `make deb`.

PREFIX ?= /usr/local
LIBDIR ?= lib
TARBALL := $(BUILD)/besom-$(VERSION).tar.gz
ANCHOR := $(BUILD)/libbesom_anchor.a
# A program is installed if it has a manual page, as Debian requires of each.
INSTALLED_PROGRAMS := $(patsubst docs/man/%.1,$(BUILD)/%,$(wildcard docs/man/*.1))
INSTALLED := $(INSTALLED_PROGRAMS) $(BUILD)/$(SONAME) $(BUILD)/libbesom.a $(ANCHOR) \
	$(BUILD)/compat/libgc.so.1

TEST_PACKAGES += dpkg-dev cmake meson bash-completion zsh

.PHONY: install uninstall dist deb

all: $(ANCHOR)

$(ANCHOR): tools/packaging/anchor.c | needed-headers
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CFLAGS) -fPIC -c -o $(BUILD)/anchor.o $<
	$(AR) rcs $@ $(BUILD)/anchor.o

# Through the environment, where a path needs no quoting.
install uninstall: export PREFIX := $(PREFIX)
install uninstall: export LIBDIR := $(LIBDIR)
install uninstall: export DESTDIR := $(DESTDIR)

install: $(INSTALLED)

install uninstall:
	@tools/make/install $@ $(BUILD) $(VERSION) $(SONAME)

dist:
	@mkdir -p $(BUILD)
	@tools/make/dist $(TARBALL)
	@echo $(TARBALL)

deb:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) dpkg-dev
	@+$(SUBMAKE) $(INSTALLED)
	@tools/packaging/deb $(BUILD) $(VERSION) $(SONAME)
