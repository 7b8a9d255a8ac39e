BUILD_PACKAGES += libelf-dev libmd-dev

WRAPPER_SOURCES := $(call sources,compiler) runtime/raw/table.c
WRAPPERS        := $(BUILD)/bin/ctxprof-cc $(BUILD)/bin/ctxprof-c++

$(BUILD)/bin/ctxprof-cc: $(call objects,$(WRAPPER_SOURCES))
	$(call link,-lelf -lmd)

$(BUILD)/bin/ctxprof-c++: $(BUILD)/bin/ctxprof-cc
	ln -sf ctxprof-cc $@

ALL += $(WRAPPERS)

# The wrapper looks for the runtime in ../lib, so that an installation can be
# moved. Where LIBDIR is another folder, links lead from there to it.
INSTALL_TARGETS += install-cc
install-cc: $(WRAPPERS)
	install -Dm755 -t $(DESTDIR)$(BINDIR) $(BUILD)/bin/ctxprof-cc
	ln -sf ctxprof-cc $(DESTDIR)$(BINDIR)/ctxprof-c++
	$(if $(filter-out $(abspath $(BINDIR)/../lib),$(abspath $(LIBDIR))), \
		mkdir -p $(DESTDIR)$(BINDIR)/../lib && \
		ln -sfr -t $(DESTDIR)$(BINDIR)/../lib \
			$(DESTDIR)$(LIBDIR)/libctxprof.a \
			$(DESTDIR)$(LIBDIR)/libctxprof-clang19.a)
