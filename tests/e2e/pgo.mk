TEST_PACKAGES += cmake ccache binutils xz-utils

.PHONY: test-pgo

# Takes some minutes, and downloads a Debian source package.
test-pgo: all | need-test
	cd tests/e2e && BUILD=$(BUILD) $(PYTHON) -m unittest -v long_pgo
