MAN_PAGES := $(wildcard man/*.[1357])

INSTALL_TARGETS += install-man
install-man:
	for page in $(MAN_PAGES); do \
		install -Dm644 -t $(DESTDIR)$(MANDIR)/man$${page##*.} $$page || exit; \
	done
