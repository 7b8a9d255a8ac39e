TEST_TOOLS += $(BUILD)/test/failing_malloc.so
$(BUILD)/test/failing_malloc.so: tests/programs/failing_malloc.c | need-test
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -shared -fPIC -o $@ $<
