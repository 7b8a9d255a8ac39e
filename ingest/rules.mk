# What needs the network libraries is linked apart: see network/network.h.
INGEST_SOURCES := $(filter-out ingest/server/% ingest/push/% ingest/nats/% \
	ingest/network/linked.c,$(call sources,ingest))
INGEST_OBJECTS := $(call objects,$(INGEST_SOURCES))

$(BUILD)/bin/ctxprof-ingest: $(INGEST_OBJECTS) $(QUERY) $(STORE)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(QUERY_LIBS) $(STORE_LIBS)

ALL += $(BUILD)/bin/ctxprof-ingest

INSTALL_TARGETS += install-ingest
install-ingest: $(BUILD)/bin/ctxprof-ingest
	install -Dm755 -t $(DESTDIR)$(BINDIR) $<

include $(wildcard ingest/*/rules.mk)
