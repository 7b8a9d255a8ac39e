TEST_PACKAGES += chromium chromium-driver

$(call objects,ingest/server/assets.c): $(wildcard web/preact/* web/views/*.js \
	$(addprefix web/*.,html css js svg))

# The page's tests in Firefox, which is too large a package for every `make deps`.
.PHONY: test-firefox
test-firefox: $(filter deps,$(MAKECMDGOALS))
	@packaging/packages $(if $^,install,check) firefox-esr
	CTXPROF_TEST_BROWSER=firefox $(MAKE) test ONLY=test_web
