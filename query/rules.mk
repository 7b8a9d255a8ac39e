BUILD_PACKAGES += libiberty-dev

QUERY_SOURCES := $(filter-out query/main.c,$(call sources,query))
QUERY_OBJECTS := $(call objects,$(QUERY_SOURCES))
QUERY_LIBS    := -liberty $(STORE_LIBS) $(BASE_LIBS)

# A subfolder's rules may add to QUERY_OBJECTS and QUERY_LIBS.
include $(wildcard query/*/rules.mk)

QUERY := $(BUILD)/obj/query.a
$(QUERY): $(QUERY_OBJECTS)
	$(archive)

$(BUILD)/bin/ctxprof-query: $(call objects,query/main.c) $(QUERY) $(STORE) $(BASE)
	$(call link,$(QUERY_LIBS))

ALL += $(BUILD)/bin/ctxprof-query

INSTALL_TARGETS += install-query
install-query: $(BUILD)/bin/ctxprof-query
	install -Dm755 -t $(DESTDIR)$(BINDIR) $<
