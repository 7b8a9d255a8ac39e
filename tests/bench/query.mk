BENCH_TOOLS += $(BUILD)/test/lookup

$(BUILD)/test/lookup: tests/bench/lookup.cpp $(STORE_SHARED) | need-test
	@mkdir -p $(@D)
	clang++-22 -O2 -Wno-deprecated-declarations -Ibase/include -Istore/include $^ -o $@ \
		-Wl,-rpath,'$$ORIGIN/../lib' \
		$$(llvm-config-22 --cxxflags --ldflags --libs)

.PHONY: survey
survey: all | need-test
	@BUILD=$(BUILD) $(PYTHON) tests/bench/survey.py

TEST_PACKAGES += linux-perf

# Takes some minutes, and downloads Debian source packages.
.PHONY: bench-source
bench-source: all | need-test
	@BUILD=$(BUILD) $(PYTHON) tests/bench/bench_source.py accuracy
