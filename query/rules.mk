BUILD_PACKAGES += libiberty-dev libjson-c-dev libunistring-dev

QUERY_SOURCES := $(filter-out query/main.c,$(call sources,query))
QUERY_OBJECTS := $(call objects,$(QUERY_SOURCES))
QUERY_LIBS    := -liberty -ljson-c -lunistring

# A subfolder's rules may add to QUERY_OBJECTS and QUERY_LIBS.
include $(wildcard query/*/rules.mk)

# Both programs link $(QUERY) $(STORE) $(QUERY_LIBS) $(STORE_LIBS).
QUERY := $(BUILD)/obj/query.a
$(QUERY): $(QUERY_OBJECTS)
	@rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/bin/ctxprof-query: $(call objects,query/main.c) $(QUERY) $(STORE)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(QUERY_LIBS) $(STORE_LIBS)

ALL += $(BUILD)/bin/ctxprof-query

INSTALL_TARGETS += install-query
install-query: $(BUILD)/bin/ctxprof-query
	install -Dm755 -t $(DESTDIR)$(BINDIR) $<
