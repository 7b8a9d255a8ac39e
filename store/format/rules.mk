BUILD_PACKAGES += libdeflate-dev libdw-dev
STORE_LIBS     += -ldeflate -ldw
