TEST_PACKAGES += dpkg-dev git

INSTALL_TARGETS += install-extras
install-extras: completions = $(DESTDIR)$(PREFIX)/share/bash-completion/completions
install-extras:
	install -Dm644 packaging/completion.bash $(completions)/ctxprof-query
	ln -sf ctxprof-query $(completions)/ctxprof-ingest
	install -Dm644 -t $(DESTDIR)$(PREFIX)/share/doc/ctxprof README.md CHANGELOG.md \
		packaging/prometheus/alerts.yml
	install -Dm644 -t $(DESTDIR)$(PREFIX)/share/doc/ctxprof/docs \
		$(wildcard docs/*.md docs/*.png)

# The parts that the units share are put in as they are installed.
INSTALL_TARGETS += install-systemd
install-systemd: lib = $(DESTDIR)$(PREFIX)/lib
install-systemd:
	install -d $(lib)/systemd/system
	umask 022 && cd packaging/systemd && for unit in *.service; do \
		sed -e 's|@BINDIR@|$(BINDIR)|' \
			-e '/^@SPOOL@$$/{r spool.part' -e 'd}' \
			-e '/^@COMMON@$$/{r common.part' -e 'd}' \
			$$unit >$(abspath $(lib))/systemd/system/$$unit || exit; \
	done
	install -Dm644 packaging/systemd/sysusers.conf $(lib)/sysusers.d/ctxprof.conf
	install -Dm644 packaging/systemd/tmpfiles.conf $(lib)/tmpfiles.d/ctxprof.conf

.PHONY: dist deb test-fresh

dist:
	mkdir -p $(BUILD)
	git archive --prefix=ctxprof-$(VERSION)/ \
		-o $(BUILD)/ctxprof-$(VERSION).tar.gz HEAD
	echo $(BUILD)/ctxprof-$(VERSION).tar.gz

deb: all
	rm -rf $(BUILD)/deb
	$(MAKE) install PREFIX=/usr DESTDIR=$(abspath $(BUILD))/deb/debian/ctxprof
	packaging/make-deb $(BUILD)/deb $(VERSION) $(BUILD)

# As root: the README's commands in a new Debian 12, made by debootstrap.
test-fresh:
	tests/fresh-debian $(BUILD)/fresh
