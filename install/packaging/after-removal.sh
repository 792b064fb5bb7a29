#!/bin/sh
# Runs after a package is removed, and after `make uninstall`.
if [ -e /etc/selinux/config ] && command -v semodule >/dev/null; then
	semodule -X 200 -r keyprint || :
fi
