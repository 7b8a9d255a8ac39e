# Each folder's rules.mk adds its targets to ALL, its Debian packages to
# BUILD_PACKAGES or TEST_PACKAGES, and its install rule to INSTALL_TARGETS.

VERSION := 0.2.0
PREFIX  ?= /usr/local
BUILD   ?= build
CFLAGS  ?= -O2 -g
CLANG   ?= clang-22
PYTHON  ?= python3

BINDIR     = $(PREFIX)/bin
LIBDIR     = $(PREFIX)/lib
INCLUDEDIR = $(PREFIX)/include
MANDIR     = $(PREFIX)/share/man

WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wvla \
	-Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -I. -Ibase/include \
	-DCTXPROF_VERSION='"$(VERSION)"'
COMPILE   = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK      = $(CC) $(CFLAGS) $(LDFLAGS) -pthread -Wl,--as-needed

MAKEFLAGS += --no-builtin-rules --no-print-directory \
	$(if $(filter 0,$(MAKELEVEL)),-j$(shell nproc))
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:

# V=1 shows each command.
$(V).SILENT:

# $(call sources,DIR) lists the C files below DIR; objects names their objects.
sources = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

# Recipes for all of a rule's prerequisites: $(archive), $(call link,LIBRARIES).
archive = mkdir -p $(@D) && rm -f $@ && $(AR) rcs $@ $^
link    = mkdir -p $(@D) && $(LINK) -o $@ $^ $(1)

BUILD_PACKAGES := gcc libc6-dev pkgconf

include $(wildcard $(addsuffix /rules.mk,base runtime compiler store query web \
	ingest man tests packaging))

.PHONY: all install clean deps need-build need-test $(INSTALL_TARGETS)

all: $(ALL)

install: $(INSTALL_TARGETS)

clean:
	rm -rf $(BUILD)

$(BUILD)/obj/%.o: %.c | need-build
	@echo CC $<
	@mkdir -p $(@D)
	$(COMPILE) -fPIC -fvisibility=hidden $(OBJECT_FLAGS) -c $< -o $@

# Beside goals that run no tests, it leaves out the tests' packages.
OTHER_GOALS := $(or $(filter-out deps,$(MAKECMDGOALS)),test)
deps:
	@packaging/packages install $(BUILD_PACKAGES) $(PLUGIN_PACKAGES) \
		$(if $(filter demo,$(OTHER_GOALS)),$(DEMO_PACKAGES)) \
		$(if $(filter-out all demo install,$(OTHER_GOALS)),$(TEST_PACKAGES))

# In `make deps test`, everything else waits for the packages.
need-build: $(filter deps,$(MAKECMDGOALS))
	@packaging/packages check $(BUILD_PACKAGES)

need-test: $(filter deps,$(MAKECMDGOALS))
	@packaging/packages check $(TEST_PACKAGES)

-include $(shell find $(BUILD) -name '*.d' -path '*/obj/*' 2>/dev/null)
