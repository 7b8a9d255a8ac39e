TEST_PACKAGES += cmake binutils xz-utils

.PHONY: demo test-pgo

# Its folder is emptied first, and kept afterwards for a look at the store.
demo: all | need-test
	@PATH="$(abspath $(BUILD))/bin:$$PATH" tests/demo/run $(BUILD)/demo

# Takes some minutes, and downloads a Debian source package.
test-pgo: all | need-test
	cd tests/e2e && BUILD=$(BUILD) $(PYTHON) -m unittest -v long_pgo
