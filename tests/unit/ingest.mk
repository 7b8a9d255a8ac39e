UNIT_TESTS += $(BUILD)/test/unit-ingest
$(BUILD)/test/unit-ingest: $(call objects,$(call sources,tests/unit/ingest)) \
		$(INGEST) $(QUERY) $(STORE) $(BASE)
	$(call link,$(INGEST_LIBS) -lcriterion)
