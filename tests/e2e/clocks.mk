TEST_TOOLS += $(BUILD)/test/shifted_clock.so
$(BUILD)/test/shifted_clock.so: tests/programs/shifted_clock.c | need-test
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -shared -fPIC -o $@ $<
