BUILD_PACKAGES += binutils libdeflate-dev libzstd-dev libxxhash-dev libmd-dev
OBJCOPY ?= objcopy

# These two speak a compiler's interface, and are built once for each.
RUNTIME_ABI_SOURCES := runtime/hooks.c runtime/llvm.c
RUNTIME_SOURCES := $(filter-out $(RUNTIME_ABI_SOURCES),$(wildcard runtime/*.c)) \
	$(filter-out %/codec.c %/source.c,$(wildcard runtime/raw/*.c)) $(BASE_FOR_RUNTIME)

# The runtime lives in other people's programs, so it has objects of its own,
# which a sanitizer or LTO in CFLAGS does not reach. Descriptors make a
# thread-local access a plain load in an executable and cheap in a library.
RUNTIME_CFLAGS ?= -O2 -g
RUNTIME_FLAGS  := -fPIC -fvisibility=hidden -fno-plt \
	$(if $(filter x86_64,$(shell uname -m)),-mtls-dialect=gnu2)
RUNTIME_COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(RUNTIME_CFLAGS) \
	$(RUNTIME_FLAGS) -MMD -MP
runtime_objects = $(patsubst %.c,$(BUILD)/obj/$(1)/%.o,$(2))

$(BUILD)/obj/embedded/%.o: %.c | need-build
	@mkdir -p $(@D)
	$(RUNTIME_COMPILE) -c $< -o $@

$(BUILD)/obj/clang19/%.o: %.c | need-build
	@mkdir -p $(@D)
	$(RUNTIME_COMPILE) -DCTXPROF_CLANG_19 -c $< -o $@

RUNTIME    := $(BUILD)/lib/libctxprof.a
RUNTIME_19 := $(BUILD)/lib/libctxprof-clang19.a
RUNTIME_OBJECTS := $(call runtime_objects,embedded,$(RUNTIME_SOURCES))

$(RUNTIME): $(call runtime_objects,embedded,$(RUNTIME_ABI_SOURCES))
$(RUNTIME_19): $(call runtime_objects,clang19,$(RUNTIME_ABI_SOURCES))

# Each archive is one object with its libraries inside and their symbols made
# local, so that it needs no link flags and never meets the program's own copies.
runtime_whole = $(BUILD)/obj/$(basename $(@F)).o
define archive_runtime
@mkdir -p $(@D)
$(CC) -r -nostdlib -o $(runtime_whole) $(filter %.o,$^) -l:libdeflate.a -l:libmd.a
$(OBJCOPY) --wildcard --keep-global-symbols=runtime/exports $(runtime_whole)
@rm -f $@
$(AR) rcs $@ $(runtime_whole)
endef

$(RUNTIME) $(RUNTIME_19): $(RUNTIME_OBJECTS) runtime/exports
	$(archive_runtime)

$(BUILD)/include/ctxprof.h: runtime/include/ctxprof.h
	install -Dm644 $< $@

ALL += $(RUNTIME) $(RUNTIME_19) $(BUILD)/include/ctxprof.h

INSTALL_TARGETS += install-runtime
install-runtime: $(RUNTIME) $(RUNTIME_19)
	install -Dm644 -t $(DESTDIR)$(LIBDIR) $^
	install -Dm644 -t $(DESTDIR)$(INCLUDEDIR) runtime/include/ctxprof.h
	install -d $(DESTDIR)$(LIBDIR)/pkgconfig
	sed -e 's|@INCLUDEDIR@|$(INCLUDEDIR)|' -e 's|@LIBDIR@|$(LIBDIR)|' \
		-e 's|@VERSION@|$(VERSION)|' runtime/ctxprof.pc.in \
		>$(DESTDIR)$(LIBDIR)/pkgconfig/ctxprof.pc
