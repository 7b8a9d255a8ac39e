BUILD_PACKAGES += libmicrohttpd-dev libgnutls28-dev libcurl4-openssl-dev \
	libnats-dev

INGEST_MAIN := ingest/verbs/main.c
INGEST      := $(BUILD)/obj/ingest.a
INGEST_LIBS := -lmicrohttpd -lgnutls -lcurl -lnats $(QUERY_LIBS)
$(INGEST): $(call objects,$(filter-out $(INGEST_MAIN),$(call sources,ingest)))
	$(archive)

$(BUILD)/bin/ctxprof-ingest: $(call objects,$(INGEST_MAIN)) $(INGEST) $(QUERY) \
		$(STORE) $(BASE)
	$(call link,$(INGEST_LIBS))

ALL += $(BUILD)/bin/ctxprof-ingest

INSTALL_TARGETS += install-ingest
install-ingest: $(BUILD)/bin/ctxprof-ingest
	install -Dm755 -t $(DESTDIR)$(BINDIR) $<
