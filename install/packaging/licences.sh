#!/bin/sh
# Prints the licence files of Go, and of every module that is linked into the programs on these systems.
#
# usage: GO=go licences.sh PACKAGES GOOS...
set -eu
export LC_ALL=C

packages=$1
shift
modules=$(for system; do
	GOOS=$system "$GO" list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}} {{.Dir}}{{end}}{{end}}' \
		"$packages" || exit
done)

{
	echo "Go $("$GO" env GOVERSION GOROOT | tr '\n' ' ')"
	echo "$modules" | sort -u
} | while read -r name release dir; do
	printf '\n======== %s %s ========\n' "$name" "$release"
	find "$dir/" -maxdepth 2 -type f \
		\( -ipath "$dir/licen[cs]e*" -o -ipath "$dir/copying*" -o -ipath "$dir/notice*" \) |
		sort | while read -r file; do
		printf '\n---- %s ----\n\n' "${file#"$dir"/}"
		if iconv -f UTF-8 -t UTF-8 "$file" >/dev/null 2>&1; then cat "$file"; else iconv -f LATIN1 -t UTF-8 "$file"; fi
	done
done
