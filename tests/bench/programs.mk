TEST_PACKAGES += bzip2 redis-tools time

# The drivers are built against source packages, but linted against these.
TEST_PACKAGES += liblua5.4-dev libleveldb-dev libyaml-dev zlib1g-dev

$(BUILD)/lint/tests/programs/lua_work.c.ok: OBJECT_FLAGS = \
	-isystem /usr/include/lua5.4
$(BUILD)/lint/tests/programs/leveldb_work.cpp.ok: OBJECT_FLAGS = \
	-isystem /usr/include/leveldb/helpers
