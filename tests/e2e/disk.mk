TEST_PACKAGES += valgrind

TEST_TOOLS += $(BUILD)/test/nfs_locks.so
$(BUILD)/test/nfs_locks.so: tests/programs/nfs_locks.c | need-test
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -shared -fPIC -o $@ $<
