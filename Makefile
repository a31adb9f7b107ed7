# make          the library, the command, the libgc layer and the demos; names any missing package
# make library  only the libraries; CC=aarch64-linux-gnu-gcc BUILD=build/aarch64 cross-builds them
# make install  into PREFIX (/usr/local), under DESTDIR if given; `make uninstall` undoes it
# make dist     the sources, as build/besom-VERSION.tar.gz
#
# These install the Debian packages that they lack, and say so first:
#
# make deb      a Debian package, as build/besom_VERSION_ARCH.deb
# make demo     a leaking program's memory, with and without Besom
# make test     all the tests; ONLY=word runs those with the word in their name
# make lint     formatters, linters and the analyser; `make format` rewrites what they dislike
# make soak     real test suites and servers; ONLY=redis runs one, OPTIONS=verify=on adds options,
#               CONFINED=container puts them under a filter
# make platforms   the tests on other Debian releases, kernels and confinements; ONLY=sid selects
# make bench    Besom beside other allocators; ONLY='trees lua' selects, ARGS=--help says more
# make bench-aarch64     the instructions of the fast paths on AArch64, counted under qemu-user
# make bench-snapshots   `besom leaks`, `why` and `diff` on snapshots of millions of blocks
# make fuzz     the parsers under libFuzzer; ONLY=trace selects, SECONDS_EACH=60

BUILD ?= build
CFLAGS ?= -O2 -g
MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))
DEBIAN_MACHINE := $(if $(filter aarch64,$(MACHINE)),arm64,amd64)
# The compiler's own, which differ when it builds for another machine.
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)
ifeq ($(origin AR),default)
AR = $(shell $(CC) -print-prog-name=ar)
endif

VERSION := $(shell sed -n 's/^.define BESOM_VERSION "\(.*\)"/\1/p' include/besom.h)
SONAME := libbesom.so.$(firstword $(subst ., ,$(VERSION)))

WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -Iinclude
LIBRARY_FLAGS := $(LANGUAGE) -Ilib -idirafter lib/base/stand_ins -fPIC -fvisibility=hidden -fno-plt \
	-fno-builtin-malloc -fno-builtin-calloc -fno-builtin-free -fno-strict-aliasing -U_FORTIFY_SOURCE
COMMAND_FLAGS := $(LANGUAGE) -Ilib -Itools/besom -DLIBRARY_SONAME='"$(SONAME)"'

LIBRARY_SOURCES := $(filter-out lib/libgc/%,$(wildcard lib/*/*.c lib/arch/$(MACHINE)/*.[cS]))
LIBRARY_OBJECTS := $(LIBRARY_SOURCES:%=$(BUILD)/%.o)
COMMAND_OBJECTS := $(patsubst %,$(BUILD)/%.o,$(wildcard tools/besom/*.c tools/besom/*/*.c))
SHARED_WITH_COMMAND := $(patsubst %,$(BUILD)/lib/base/%.c.o,message options quantity)
COMMAND_LIBRARIES := -ljansson -ldw -lelf -liberty -lm
DEMOS := $(patsubst %.c,$(BUILD)/%,$(wildcard demos/*.c))

.PHONY: all library clean library-headers needed-headers
.DELETE_ON_ERROR:
.SUFFIXES:

all: needed-headers library $(BUILD)/besom $(DEMOS)

library: $(BUILD)/libbesom.so $(BUILD)/libbesom.a

clean:
	rm -rf $(BUILD)

$(BUILD)/libbesom.so: $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

$(BUILD)/$(SONAME): $(LIBRARY_OBJECTS) lib/exports.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME) \
		-Wl,-z,now,-z,nodelete,-z,defs,-Bsymbolic-functions \
		-Wl,--version-script=lib/exports.map -o $@ $(LIBRARY_OBJECTS)

# One object, so that a program that links any of Besom gets all of it, and with internal names
# made local, so that none clashes with the program's.
$(BUILD)/libbesom.a: $(LIBRARY_OBJECTS)
	$(CC) -r -nostdlib -o $(BUILD)/besom.o $^
	$(OBJCOPY) --localize-hidden $(BUILD)/besom.o
	$(AR) rcs $@ $(BUILD)/besom.o

$(BUILD)/lib/%.o: lib/% | library-headers
	@mkdir -p $(@D)
	$(CC) $(LIBRARY_FLAGS) $(WARNINGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/besom: $(COMMAND_OBJECTS) $(SHARED_WITH_COMMAND)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(COMMAND_LIBRARIES)

$(BUILD)/tools/besom/%.o: tools/besom/% | needed-headers
	@mkdir -p $(@D)
	$(CC) $(COMMAND_FLAGS) $(WARNINGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# The assembler embeds these, so the compiler's dependency lists lack them.
$(COMMAND_OBJECTS): $(wildcard tools/viewer/*)

# With more to build than the libraries, every missing package is named before anything starts.
library-headers: $(if $(filter all,$(or $(MAKECMDGOALS),all)),needed-headers)
	@CC='$(CC)' tools/make/packages check stdio.h=libc6-dev$(if $(findstring -linux-,$(CC)),-$(DEBIAN_MACHINE)-cross)
	@echo '#include <valgrind/valgrind.h>' | $(CC) -E - >/dev/null 2>&1 || \
		echo 'Without the headers of the package valgrind, this library will not run under Valgrind.'

needed-headers:
	@CC='$(CC)' tools/make/packages check stdio.h=libc6-dev jansson.h=libjansson-dev \
		gelf.h=libelf-dev elfutils/libdwfl.h=libdw-dev \
		libiberty/demangle.h=libiberty-dev valgrind/valgrind.h=valgrind $(DEMO_HEADERS)

$(BUILD)/demos/%: demos/%.c | needed-headers
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CFLAGS) $(LDFLAGS) -o $@ $<

include tools/make/test.mk $(filter-out %/test.mk,$(wildcard tools/make/*.mk))

-include $(LIBRARY_OBJECTS:.o=.d) $(COMMAND_OBJECTS:.o=.d)
