BUILD_PACKAGES += liblmdb-dev libzstd-dev libmd-dev libyaml-dev \
	libelf-dev zlib1g-dev

STORE_SOURCES := $(call sources,store runtime/raw)
STORE_OBJECTS := $(call objects,$(STORE_SOURCES))
STORE_LIBS    := -llmdb -ldeflate -lzstd -lxxhash -lmd -lyaml -lelf -lz -lm

# Finding a count in a chunk needs popcnt, which every x86-64 since 2008 has.
# Unless asked, gcc vectorises only loops of a known length.
$(filter $(BUILD)/obj/store/db/%,$(STORE_OBJECTS)): OBJECT_FLAGS = \
	-ftree-vectorize $(if $(findstring x86_64,$(MAKE_HOST)),-mpopcnt)

# What our own programs link: the whole store, internals included.
STORE := $(BUILD)/obj/store.a
$(STORE): $(STORE_OBJECTS)
	$(archive)

include $(wildcard store/*/rules.mk)
