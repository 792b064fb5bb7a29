#!/bin/sh
# Runs after each install or upgrade, of a package or from source. By now the files are in place,
# so a step that fails says what to do, and does not fail the install.
set -e
prefix=${KEYPRINT_PREFIX:-/usr}

# The module also goes in while SELinux is off, as when an image is built, ready for when it is on.
if [ -e /etc/selinux/config ] && command -v semodule >/dev/null; then
	semodule -X 200 -i "$prefix/share/keyprint/keyprint.cil" &&
		restorecon -R -i "$prefix/libexec/keyprint" /etc/keyprint /var/lib/keyprint* /run/keyprint* ||
		echo "keyprint: the SELinux module did not load. Read $prefix/share/doc/keyprint/install.md" \
			"before you guard a service." >&2
fi

"$prefix/bin/keyprint" tidy </dev/null ||
	echo "keyprint: the profiles could not be tidied. Run: keyprint doctor" >&2

# Only a unit that has been started is run at shutdown.
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || :
	systemctl start --no-block keyprint-tidy.service || :
fi
