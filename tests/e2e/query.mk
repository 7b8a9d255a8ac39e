TEST_TOOLS += $(BUILD)/test/synthesize
