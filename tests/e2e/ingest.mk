TEST_PACKAGES += strace valgrind

.PHONY: test-kill
test-kill: all | need-test
	cd tests/e2e && BUILD=$(BUILD) KILL_ROUNDS=1000 $(PYTHON) -m unittest \
		-k kills_at_random test_ingest_crashes
