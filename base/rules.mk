BUILD_PACKAGES += libjson-c-dev libunistring-dev libxxhash-dev libmd-dev

# What the runtime shares with the tools. It never allocates, prints or locks.
BASE_FOR_RUNTIME := $(addprefix base/,guid.c hex.c id.c units.c)

BASE := $(BUILD)/obj/base.a
$(BASE): $(call objects,$(call sources,base))
	$(archive)

BASE_LIBS := -ljson-c -lunistring -lxxhash -lmd
