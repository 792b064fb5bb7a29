#!/bin/sh
# Puts a release of Go in DIR. The Go project publishes each release as a module, so an older Go, such as
# Debian 12's, can download it and check it against Go's checksum database.
#
# usage: fetch-go.sh RELEASE DIR
set -eu

release=$1 dir=$2
if ! command -v go >/dev/null; then
	echo "Fetching Go needs an older one. Run: sudo apt-get install ca-certificates golang-go" >&2
	exit 1
fi

# An older Go cannot read keyprint's go.mod.
cd /
module=golang.org/toolchain@v0.0.1-$release.linux-$(go env GOHOSTARCH)
go mod download "$module"

# A module is read-only, holds no executable file, and has its inner go.mod files renamed.
mkdir -p "$(dirname "$dir")"
rm -rf "$dir.new"
cp -R --no-preserve=mode "$(go env GOMODCACHE)/$module" "$dir.new"
chmod -R a+x "$dir.new/bin" "$dir.new/pkg/tool"
find "$dir.new" -name _go.mod | while read -r file; do mv "$file" "${file%_go.mod}go.mod"; done
rm -rf "$dir"
mv "$dir.new" "$dir"
echo "make will now use $("$dir/bin/go" env GOVERSION), in $dir."
