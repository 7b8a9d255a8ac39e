TEST_PACKAGES += cmake ccache binutils xz-utils

.PHONY: test-pgo

# Takes some minutes, and downloads a Debian source package.
test-pgo: all | need-test
	cd tests/e2e && BUILD=$(BUILD) $(PYTHON) -m unittest -v long_pgo

# Debian 12 has no clang 23, so this takes it from conda-forge with micromamba.
CONDA_RELEASE ?= 23
CONDA_LLVM     = $(abspath $(BUILD))/conda-llvm-$(CONDA_RELEASE)

.PHONY: test-conda
test-conda: | need-test
	test -x $(CONDA_LLVM)/bin/llvm-config || \
		micromamba create -y -p $(CONDA_LLVM) -c conda-forge \
		$(addsuffix =$(CONDA_RELEASE),clang clangxx llvmdev lld compiler-rt)
	$(MAKE) BUILD=$(BUILD)/conda LLVM_CONFIGS=$(CONDA_LLVM)/bin/llvm-config \
		all $(BUILD)/conda/test/rawtext
	cd tests/e2e && BUILD=$(BUILD)/conda TEST_CLANG=$(CONDA_LLVM)/bin/clang \
		$(PYTHON) -m unittest -v test_cc_twins test_cc_sampling.Modes
