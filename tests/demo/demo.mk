DEMO_PACKAGES := clang-22 duktape-dev
TEST_PACKAGES += $(DEMO_PACKAGES)

.PHONY: demo

# Its folder is emptied first, and kept afterwards for a look at the store.
demo: all
	@packaging/packages check $(DEMO_PACKAGES)
	@PATH="$(abspath $(BUILD))/bin:$$PATH" tests/demo/run $(BUILD)/demo
