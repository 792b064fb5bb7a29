#!/bin/sh
# Turns the tree that `make install` left in STAGE/root into a package in DIST.
# Run by `make packages`, which sets GO and NFPM.
#
# usage: package.sh deb|rpm STAGE DIST VERSION DATE
set -eu

format=$1 stage=$2 dist=$3 version=$4 date=$5
here=$(realpath "$(dirname "$0")")
usr=$stage/root/usr
doc=$usr/share/doc/keyprint

# Prints the licence files of Go and of every module linked into the programs.
third_party_licences() {
	{
		echo "Go $("$GO" env GOVERSION GOROOT | tr '\n' ' ')"
		"$GO" list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}} {{.Dir}}{{end}}{{end}}' ./cmd/... | sort -u
	} | while read -r name release dir; do
		printf '\n======== %s %s ========\n' "$name" "$release"
		find "$dir/" -maxdepth 2 -type f \( -ipath "$dir/licen[cs]e*" -o -ipath "$dir/copying*" -o -ipath "$dir/notice*" \) |
			sort | while read -r file; do
			printf '\n---- %s ----\n\n' "${file#"$dir"/}"
			if iconv -f UTF-8 -t UTF-8 "$file" >/dev/null 2>&1; then cat "$file"; else iconv -f LATIN1 -t UTF-8 "$file"; fi
		done
	done
}

find "$usr/bin" "$usr"/lib* -type f ! -name '*.service' ! -name '*.conf' -exec strip --strip-unneeded --remove-section=.comment {} +
third_party_licences >"$doc/third-party-licences"
cp CHANGELOG.md "$doc/changelog"
gzip -9n "$usr"/share/man/man?/* "$doc/changelog"

case $format in
deb)
	printf '\nThe programs include Go modules whose terms are in\n/usr/share/doc/keyprint/third-party-licences.\n' | cat LICENSE - >"$doc/copyright"
	install -D -m 644 "$here/deb/lintian-overrides" "$usr/share/lintian/overrides/keyprint"
	doc_type='file'
	;;
rpm)
	cp LICENSE "$stage"
	# rpm-based distributions expect shared objects to be executable.
	chmod 755 "$usr/lib64/security/pam_keyprint.so"
	doc_type='doc'
	;;
esac
chmod -R u=rwX,go=rX "$usr"

cat >"$stage/changelog.yaml" <<EOF
- semver: $version-1
  date: ${date}T00:00:00Z
  packager: The keyprint authors <keyprint@example.org>
  deb: {urgency: medium, distributions: [stable]}
  changes: [note: Release $version. See /usr/share/doc/keyprint/changelog.gz.]
EOF

mkdir -p "$dist"
dist=$(realpath "$dist")
cp -R "$here/deb" "$here/rpm" "$stage"
cat "$here/rpm/post" "$here/after-install.sh" >"$stage/rpm/post"
cp "$here/after-install.sh" "$stage/deb/postinst"
cd "$stage"
{
	cat "$here/nfpm.yaml"
	find root/usr -type d \( -name keyprint -o -path '*/keyprint/*' \) -printf '  - {dst: /usr/%P, type: dir}\n' \
		-o -type f \( -path '*/doc/*' -o -path '*/man/*' \) -printf "  - {src: %p, dst: /usr/%P, type: $doc_type}\n" \
		-o -type l -printf '  - {src: %l, dst: /usr/%P, type: symlink}\n' \
		-o -type f -printf '  - {src: %p, dst: /usr/%P}\n'
} >nfpm.yaml
VERSION=$version ARCH=$("$GO" env GOARCH) SOURCE_DATE_EPOCH=$(date -u -d "$date" +%s) \
	"$GO" run "$NFPM" package --packager "$format" --target "$dist"
