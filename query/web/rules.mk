TEST_PACKAGES += chromium chromium-driver

$(call objects,query/web/web.c): $(wildcard \
	$(addprefix query/web/*.,html css js svg))
