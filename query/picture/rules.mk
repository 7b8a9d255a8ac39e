TEST_PACKAGES += golang-go

$(call objects,query/picture/svg.c): $(addprefix query/picture/flame.,css js)
