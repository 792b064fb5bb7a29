# Everything that is installed besides the programs and the module.
# Included by the top Makefile, which sets PREFIX.

PACKAGING := install/packaging

# The shared password stack: Debian and SUSE have common-auth, Fedora and Arch
# system-auth.
AUTH_STACK ?= $(if $(wildcard /etc/pam.d/common-auth /usr/lib/pam.d/common-auth),common-auth,system-auth)

.PHONY: install-data uninstall-data

install-data:
	$(PACKAGING)/etc-files.sh install "$(DESTDIR)" "$(PREFIX)" $(AUTH_STACK)
	install -d -m 700 "$(DESTDIR)/var/lib/keyprint"

# Profiles stay, so that a later install finds them.
uninstall-data:
	$(PACKAGING)/etc-files.sh uninstall "$(DESTDIR)" "$(PREFIX)" $(AUTH_STACK)
	find "$(DESTDIR)/var/lib" -maxdepth 1 -name keyprint -empty -delete
