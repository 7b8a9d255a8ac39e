SYSTEMD_UNITS := $(patsubst packaging/%,$(BUILD)/%,\
	$(wildcard packaging/systemd/*.service))

# Made afresh each time, because PREFIX may be another.
.PHONY: $(SYSTEMD_UNITS)
$(SYSTEMD_UNITS): $(BUILD)/%: packaging/%
	@mkdir -p $(@D)
	sed -e 's|@BINDIR@|$(BINDIR)|' \
		-e '/^@SPOOL@$$/{r $(<D)/spool.part' -e 'd}' \
		-e '/^@COMMON@$$/{r $(<D)/common.part' -e 'd}' $< >$@

INSTALL_TARGETS += install-systemd
install-systemd: $(SYSTEMD_UNITS)
	install -Dm644 -t $(DESTDIR)$(PREFIX)/lib/systemd/system $^
	install -Dm644 packaging/systemd/sysusers.conf \
		$(DESTDIR)$(PREFIX)/lib/sysusers.d/ctxprof.conf
	install -Dm644 packaging/systemd/tmpfiles.conf \
		$(DESTDIR)$(PREFIX)/lib/tmpfiles.d/ctxprof.conf
