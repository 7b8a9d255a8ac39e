# tests/fuzz/corpus/TARGET, or TARGET-PARSER, holds the seeds and the past finds
# of tests/fuzz/TARGET.c. `make fuzz` explores from each, and leaves what it
# finds in build/fuzz/; `make fuzz-replay` only runs what the folders hold.
FUZZ_SECONDS ?= 600
FUZZ_CORPORA := $(notdir $(wildcard tests/fuzz/corpus/*$(ONLY)*))
fuzzer = $(BUILD)/fuzzers/$(firstword $(subst -, ,$(1)))

.PHONY: fuzz fuzz-replay
fuzz fuzz-replay: | need-test
	@$(MAKE) BUILD=$(BUILD)/fuzz CC=$(CLANG) \
		CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' \
		$(addprefix $@/,$(FUZZ_CORPORA))

.PRECIOUS: $(BUILD)/fuzzers/% $(BUILD)/obj/%.o
$(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/%.o $(INGEST) $(QUERY) \
		$(STORE) $(BASE)
	$(call link,-fsanitize=fuzzer $(INGEST_LIBS))

# $(call run_fuzzer,OPTIONS) keeps the long log, and shows how it ends.
run_fuzzer = $< -artifact_prefix=$(BUILD)/$*- -timeout=10 $(1) \
		tests/fuzz/corpus/$* 2>$(BUILD)/$*.log || \
		{ tail -n 60 $(BUILD)/$*.log; exit 1; }; \
	echo "$*: $$(tail -n 1 $(BUILD)/$*.log)"

.SECONDEXPANSION:
fuzz/%: $$(call fuzzer,$$*)
	@mkdir -p $(BUILD)/corpus/$*
	@$(call run_fuzzer,-max_total_time=$(FUZZ_SECONDS) $(BUILD)/corpus/$*)

fuzz-replay/%: $$(call fuzzer,$$*)
	@$(call run_fuzzer,-runs=0)
