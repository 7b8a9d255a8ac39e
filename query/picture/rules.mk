TEST_PACKAGES += golang-go lcov

$(call objects,query/picture/svg.c): $(addprefix query/picture/flame.,css js)
