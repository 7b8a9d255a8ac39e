BUILD_PACKAGES += libmicrohttpd-dev libgnutls28-dev libcurl4-openssl-dev \
	libnats-dev

NETWORK_LIBS    := -lmicrohttpd -lgnutls -lcurl -lnats
NETWORK_OBJECTS := $(call objects,ingest/network/linked.c \
	$(call sources,ingest/server ingest/push ingest/nats))

$(BUILD)/libexec/ctxprof-ingest: $(filter-out %/handover.o,$(INGEST_OBJECTS)) \
		$(NETWORK_OBJECTS) $(QUERY) $(STORE)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(NETWORK_LIBS) $(QUERY_LIBS) $(STORE_LIBS)

ALL += $(BUILD)/libexec/ctxprof-ingest

# The other executable finds this one relative to itself.
INSTALL_TARGETS += install-network
install-network: $(BUILD)/libexec/ctxprof-ingest
	install -Dm755 -t $(DESTDIR)$(dir $(BINDIR:%/=%))libexec $<
