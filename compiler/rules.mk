BUILD_PACKAGES += libelf-dev libmd-dev g++

DRIVER_SOURCES := $(wildcard compiler/*.c) runtime/raw/table.c
DRIVER_LINKS   := ctxprof-c++ ctxprof-llvm-ar ctxprof-llvm-ranlib

$(BUILD)/bin/ctxprof-cc: $(call objects,$(DRIVER_SOURCES)) $(BASE)
	$(call link,-lelf)

$(DRIVER_LINKS:%=$(BUILD)/bin/%): $(BUILD)/bin/ctxprof-cc
	ln -sf ctxprof-cc $@

$(BUILD)/lib/ctxprof/ccache.h: compiler/ccache.h
	install -Dm644 $< $@

# A plug-in serves one release of LLVM. One is built for each llvm-config here
# whose development files are installed, or will be by `make deps`.
LLVM_CONFIGS ?= llvm-config-19 llvm-config-22 llvm-config-23 llvm-config
llvm_release = $(shell test -f "$$($(1) --includedir 2>/dev/null)/llvm-c/Core.h" \
	&& $(1) --version | cut -d. -f1)
$(foreach config,$(LLVM_CONFIGS),$(foreach release,$(call llvm_release,$(config)), \
	$(eval LLVM_CONFIG.$(release) ?= $(config))))
DEPS_RELEASES := 22 $(if $(filter demo,$(MAKECMDGOALS)),,19)
PLUGIN_PACKAGES := $(DEPS_RELEASES:%=llvm-%-dev)
TEST_PACKAGES   += llvm-19-dev lld-19
$(foreach release,$(if $(filter deps,$(MAKECMDGOALS)),$(DEPS_RELEASES)), \
	$(eval LLVM_CONFIG.$(release) ?= llvm-config-$(release)))
LLVM_RELEASES := $(foreach release,19 $(shell seq 22 40), \
	$(if $(LLVM_CONFIG.$(release)),$(release)))

# It lives inside clang, so like the runtime it is never built with a sanitizer.
PLUGIN_SOURCES := $(wildcard compiler/plugin/*.c)
PLUGIN_SHARED  := $(call runtime_objects,embedded,compiler/util.c base/array.c \
	base/guid.c base/index.c base/quota.c runtime/raw/table.c \
	base/arena.c base/key_map.c runtime/raw/source.c)
PLUGIN_LIBS    := -lmd -lzstd
PLUGINS        := $(LLVM_RELEASES:%=$(BUILD)/lib/ctxprof/llvm-%.so)

define plugin_rules
$(BUILD)/obj/llvm-$(1)/%.o: %.c | need-build
	@mkdir -p $$(@D)
	$$(RUNTIME_COMPILE) -isystem $$$$($(LLVM_CONFIG.$(1)) --includedir) -c $$< -o $$@

$(BUILD)/obj/llvm-$(1)/%.o: %.cpp | need-build
	@echo CXX $$< for LLVM $(1)
	@mkdir -p $$(@D)
	$$(CXX) -I. -DCTXPROF_VERSION='"$(VERSION)"' -Wall -Wextra -O1 -fPIC \
		-fvisibility=hidden -MMD -MP \
		$$$$($(LLVM_CONFIG.$(1)) --cxxflags | sed 's/-I/-isystem /') -c $$< -o $$@

$(BUILD)/lib/ctxprof/llvm-$(1).so: $(BUILD)/obj/llvm-$(1)/compiler/plugin/shim.o \
		$(call runtime_objects,llvm-$(1),$(PLUGIN_SOURCES)) $(PLUGIN_SHARED)
	@mkdir -p $$(@D)
	$$(CXX) -shared -Wl,--as-needed,--gc-sections -o $$@ $$^ $(PLUGIN_LIBS)
endef
$(foreach release,$(LLVM_RELEASES),$(eval $(call plugin_rules,$(release))))

$(BUILD)/lint/compiler/plugin/%: OBJECT_FLAGS = \
	-isystem $(shell llvm-config-22 --includedir) -DCTXPROF_VERSION='"$(VERSION)"'

COMPILER_FILES := $(PLUGINS) $(BUILD)/lib/ctxprof/ccache.h
ALL += $(BUILD)/bin/ctxprof-cc $(DRIVER_LINKS:%=$(BUILD)/bin/%) $(COMPILER_FILES)

# The driver looks in ../lib, so that an installation can be moved. Where LIBDIR
# is another folder, links lead from there to the runtime.
INSTALL_TARGETS += install-cc
install-cc: $(BUILD)/bin/ctxprof-cc $(COMPILER_FILES)
	install -Dm755 -t $(DESTDIR)$(BINDIR) $<
	for link in $(DRIVER_LINKS); do \
		ln -sf ctxprof-cc $(DESTDIR)$(BINDIR)/$$link || exit; \
	done
	install -Dm644 -t $(DESTDIR)$(BINDIR)/../lib/ctxprof $(COMPILER_FILES)
	$(if $(filter-out $(abspath $(BINDIR)/../lib),$(abspath $(LIBDIR))), \
		ln -sfr -t $(DESTDIR)$(BINDIR)/../lib \
			$(DESTDIR)$(LIBDIR)/libctxprof.a \
			$(DESTDIR)$(LIBDIR)/libctxprof-clang19.a)
