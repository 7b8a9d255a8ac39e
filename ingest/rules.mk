BUILD_PACKAGES += libmicrohttpd-dev libgnutls28-dev libcurl4-openssl-dev \
	libnats-dev libarchive-dev libssl-dev

INGEST_MAIN := ingest/verbs/main.c ingest/profdata/main.c
INGEST      := $(BUILD)/obj/ingest.a
INGEST_LIBS := -lmicrohttpd -lgnutls -lcurl -lnats -larchive -lssl -lcrypto $(QUERY_LIBS)
$(INGEST): $(call objects,$(filter-out $(INGEST_MAIN),$(call sources,ingest)))
	$(archive)

INGEST_PROGRAMS := $(BUILD)/bin/ctxprof-ingest $(BUILD)/bin/ctxprof-profdata

$(BUILD)/bin/ctxprof-ingest: $(call objects,ingest/verbs/main.c) $(INGEST) \
		$(QUERY) $(STORE) $(BASE)
	$(call link,$(INGEST_LIBS))

$(BUILD)/bin/ctxprof-profdata: $(call objects,ingest/profdata/main.c) $(INGEST) \
		$(STORE) $(BASE)
	$(call link,$(INGEST_LIBS))

ALL += $(INGEST_PROGRAMS)

INSTALL_TARGETS += install-ingest
install-ingest: $(INGEST_PROGRAMS)
	install -Dm755 -t $(DESTDIR)$(BINDIR) $^
