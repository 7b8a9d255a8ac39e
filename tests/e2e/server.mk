TEST_PACKAGES += nats-server nginx prometheus openssl curl

.PHONY: test-fleet
test-fleet: all | need-test
	@FULL_FLEET=1 TEST_SECONDS=1800 BUILD=$(BUILD) \
		$(PYTHON) tests/run.py --only=server_fleet

.PHONY: test-forward
test-forward: all | need-test
	@FULL_FLEET=1 TEST_SECONDS=1800 BUILD=$(BUILD) \
		$(PYTHON) tests/run.py --only=server_forward
