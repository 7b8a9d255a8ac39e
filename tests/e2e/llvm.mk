# The comparison with LLVM's tools on Duktape and nlohmann/json takes minutes.
.PHONY: test-llvm
test-llvm: all | need-test
	cd tests/e2e && BUILD=$(BUILD) LONG_TESTS=1 $(PYTHON) -m unittest \
		test_llvm_programs

# ctxprof-profdata under grcov, cargo-llvm-cov and, given CPYTHON=SOURCE-TREE,
# CPython's build. Each that is not there is skipped.
.PHONY: test-callers
test-callers: all | need-test
	cd tests/e2e && BUILD=$(BUILD) CPYTHON=$(abspath $(CPYTHON)) \
		$(PYTHON) -m unittest -v long_callers
