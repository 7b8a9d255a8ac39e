# The comparison with LLVM's tools on Duktape and nlohmann/json takes minutes.
.PHONY: test-llvm
test-llvm: all | need-test
	cd tests/e2e && BUILD=$(BUILD) LONG_TESTS=1 $(PYTHON) -m unittest \
		test_llvm_programs
