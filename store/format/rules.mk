BUILD_PACKAGES += libdeflate-dev
STORE_LIBS     += -ldeflate
