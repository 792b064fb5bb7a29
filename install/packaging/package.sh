#!/bin/sh
# Turns the tree that `make install` left in STAGE/root into a package in DIST.
# `make packages` runs it, and sets GO, NFPM, ARCH, STRIP and MAINTAINER.
#
# usage: package.sh deb|rpm STAGE DIST VERSION DATE
set -eu

format=$1 stage=$2 dist=$3 version=$4 date=$5
here=$(realpath "$(dirname "$0")")
usr=$stage/root/usr
doc=$usr/share/doc/keyprint

find "$usr" -type f \( -path "$usr/bin/*" -o -path "$usr/libexec/*" -o -name '*.so' \) \
	-exec "$STRIP" --strip-unneeded --remove-section=.comment {} +
"$here/licences.sh" ./cmd/... linux >"$doc/third-party-licences"
cp CHANGELOG.md "$doc/changelog"
gzip -9n "$usr"/share/man/man?/* "$doc/changelog"

case $format in
deb)
	printf '\nThe programs include Go modules whose terms are in\n/usr/share/doc/keyprint/third-party-licences.\n' |
		cat LICENSE - >"$doc/copyright"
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
  packager: "$MAINTAINER"
  deb: {urgency: medium, distributions: [stable]}
  changes: [note: Release $version. See /usr/share/doc/keyprint/changelog.gz.]
EOF

mkdir -p "$dist"
dist=$(realpath "$dist")
cp "$here/after-install.sh" "$stage"
mkdir "$stage/$format"
for script in "$here/$format"/p*; do
	sed -e "/^@AFTER_REMOVAL@$/{r $here/after-removal.sh" -e 'd;}' "$script" >"$stage/$format/${script##*/}"
done
cd "$stage"
{
	cat "$here/nfpm.yaml"
	find root/usr -type d \( -name keyprint -o -path '*/keyprint/*' \) -printf '  - {dst: /usr/%P, type: dir}\n' \
		-o -type f \( -path '*/doc/*' -o -path '*/man/*' \) -printf "  - {src: %p, dst: /usr/%P, type: $doc_type}\n" \
		-o -type l -printf '  - {src: %l, dst: /usr/%P, type: symlink}\n' \
		-o -type f -printf '  - {src: %p, dst: /usr/%P}\n' | LC_ALL=C sort
} >nfpm.yaml
# Every date in the package is the release's, so that two builds of one commit are identical.
VERSION=$version SOURCE_DATE_EPOCH=$(date -u -d "$date" +%s) \
	"$GO" run "$NFPM" package --packager "$format" --target "$dist"
