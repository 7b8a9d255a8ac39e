OBJCOPY ?= objcopy

STORE_SONAME  := libctxprof-store.so.0
STORE_SHARED  := $(BUILD)/lib/$(STORE_SONAME)
STORE_STATIC  := $(BUILD)/lib/libctxprof-store.a
STORE_HEADERS := $(wildcard base/include/*.h store/include/*.h)

# The public functions, and as much of the rest as they need.
STORE_PUBLIC := $(call objects,store/api/store.c store/api/reader.c) $(STORE) $(BASE)

$(STORE_SHARED): $(STORE_PUBLIC) store/api/versions
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,-soname,$(@F),--version-script=store/api/versions \
		-o $@ $(STORE_PUBLIC) $(STORE_LIBS)
	ln -sf $(@F) $(basename $@)

# As one object, its internal symbols can be made local.
$(STORE_STATIC): $(STORE_PUBLIC)
	@mkdir -p $(@D)
	$(CC) -r -nostdlib -o $(BUILD)/obj/ctxprof-store.o $^
	$(OBJCOPY) --wildcard --keep-global-symbol='ctxprof_*' $(BUILD)/obj/ctxprof-store.o
	@rm -f $@
	$(AR) rcs $@ $(BUILD)/obj/ctxprof-store.o

ALL += $(STORE_SHARED) $(STORE_STATIC)

INSTALL_TARGETS += install-store
install-store: $(STORE_SHARED) $(STORE_STATIC)
	install -Dm644 -t $(DESTDIR)$(LIBDIR) $^
	ln -sf $(STORE_SONAME) $(DESTDIR)$(LIBDIR)/$(basename $(STORE_SONAME))
	install -Dm644 -t $(DESTDIR)$(INCLUDEDIR) $(STORE_HEADERS)
	install -Dm644 -t $(DESTDIR)$(PREFIX)/share/doc/ctxprof/examples \
		docs/examples/contexts.c
	install -d $(DESTDIR)$(LIBDIR)/pkgconfig
	sed -e 's|@INCLUDEDIR@|$(INCLUDEDIR)|' -e 's|@LIBDIR@|$(LIBDIR)|' \
		-e 's|@VERSION@|$(VERSION)|' -e 's|@LIBS@|$(STORE_LIBS)|' \
		store/api/ctxprof-store.pc.in \
		>$(DESTDIR)$(LIBDIR)/pkgconfig/ctxprof-store.pc
