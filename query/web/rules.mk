$(call objects,query/web/web.c): $(wildcard \
	$(addprefix query/web/*.,html css js svg))
