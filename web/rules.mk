TEST_PACKAGES += chromium chromium-driver

$(call objects,ingest/server/assets.c): $(wildcard \
	$(addprefix web/*.,html css js svg))
