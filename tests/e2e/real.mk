TEST_PACKAGES += tcl

.PHONY: test-real

# Takes some minutes, and downloads four Debian source packages.
test-real: all | need-test
	cd tests/e2e && BUILD=$(BUILD) $(PYTHON) -m unittest -v \
		$(ONLY:%=-k %) long_real
