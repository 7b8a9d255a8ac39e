BUILD_PACKAGES += libjson-c-dev libunistring-dev libxxhash-dev

BASE := $(BUILD)/obj/base.a
$(BASE): $(call objects,$(call sources,base))
	$(archive)

BASE_LIBS := -ljson-c -lunistring -lxxhash
