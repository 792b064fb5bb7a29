#!/bin/sh
# Adds one release's packages and clients, from DIST, to the signed repositories in DIST/repo. Packages of earlier
# releases stay. `make repo` runs it, and sets GO.
#
# usage: write.sh KEY DIST VERSION
#        write.sh --check-key KEY
set -eu
umask 022

here=$(realpath "$(dirname "$0")")
scratch=$(mktemp -d)
draft=

clean_up() {
	if [ -d "$scratch/gnupg" ]; then gpgconf --homedir "$scratch/gnupg" --kill all; fi
	rm -rf "$scratch" "$draft"
}
trap clean_up EXIT
trap 'exit 1' HUP INT TERM

fail() {
	echo "make repo: $*" >&2
	exit 1
}

# Sets $fingerprint from a file that holds a secret key, or from the name of one in the caller's keyring.
choose_key() {
	key=$1
	if [ -f "$key" ]; then
		export GNUPGHOME="$scratch/gnupg"
		mkdir -m 700 "$GNUPGHOME"
		gpg --quiet --batch --import -- "$key" || fail "$key is not a key that gpg can read."
		set --
	fi
	# A capital S among a key's abilities means that it, or a subkey, can sign today.
	fingerprint=$(gpg --batch --with-colons --list-secret-keys -- "$@" 2>/dev/null |
		awk -F: '$1 == "sec" { signs = $12 ~ /S/ } $1 == "fpr" && signs { print $10; signs = 0 }')
	case $(echo "$fingerprint" | wc -w) in
	0) fail "KEY=$key is neither a secret key that can sign, in gpg's keyring, nor a file that holds one." ;;
	1) ;;
	*) fail "KEY=$key stands for several keys. Give one of these: $(echo "$fingerprint" | paste -sd' ')" ;;
	esac
}

sign() {
	gpg --yes --armor --local-user "$fingerprint" --digest-algo SHA512 "$@"
}

write_apt() (
	cp "$dist/keyprint_$version"-*.deb "$draft/apt/pool"
	cd "$draft/apt"
	for arch in amd64 arm64; do
		mkdir -p "dists/stable/main/binary-$arch"
		apt-ftparchive --arch "$arch" packages pool >"dists/stable/main/binary-$arch/Packages"
	done
	apt-ftparchive -o APT::FTPArchive::Release::Origin=keyprint -o APT::FTPArchive::Release::Label=keyprint \
		-o APT::FTPArchive::Release::Suite=stable -o APT::FTPArchive::Release::Codename=stable \
		-o APT::FTPArchive::Release::Components=main -o APT::FTPArchive::Release::Architectures='amd64 arm64' \
		release dists/stable >"$scratch/Release"
	sign --clearsign --output dists/stable/InRelease "$scratch/Release"
)

# dnf checks the signature of each package, as well as that of the index.
write_dnf() (
	cp "$dist/keyprint-$version"-*.rpm "$draft/rpm"
	cd "$draft/rpm"
	rpmsign --resign --define "__gpg $(command -v gpg)" --define "_gpg_name $fingerprint" \
		--define '_gpg_digest_algo sha512' ./*.rpm >/dev/null
	createrepo_c --quiet --no-database .
	sign --detach-sign repodata/repomd.xml
)

write_clients() (
	mkdir "$draft/clients"
	cp "$dist"/keyprint-ssh-* LICENSE "$draft/clients"
	"$here/../licences.sh" ./cmd/keyprint-ssh linux darwin windows >"$draft/clients/third-party-licences"
	cd "$draft/clients"
	sha256sum keyprint-ssh-* >SHA256SUMS
	sign --detach-sign SHA256SUMS
)

write_page() {
	gpg --armor --export-options export-minimal --export "$fingerprint" >"$draft/keyprint.asc"
	sed -E 's|(.*)  (.*)|<tr><td><a href="clients/\2">\2</a><td><code>\1</code>|' "$draft/clients/SHA256SUMS" \
		>"$scratch/clients"
	sed -e "s/@VERSION@/$version/; s/@FINGERPRINT@/$fingerprint/" -e "/^@CLIENTS@$/{r $scratch/clients" -e 'd;}' \
		"$here/index.html" >"$draft/index.html"
}

if [ "$1" = --check-key ]; then
	choose_key "$2"
	exit
fi
choose_key "$1"
dist=$(realpath "$2") version=$3

# The old repositories stay as they are until the new ones are whole and signed.
draft=$dist/repo.new
rm -rf "$draft"
mkdir -p "$draft/apt/pool" "$draft/rpm"
for package in "$dist"/repo/apt/pool/*.deb "$dist"/repo/rpm/*.rpm; do
	if [ -e "$package" ]; then cp "$package" "$draft/${package#"$dist"/repo/}"; fi
done
write_apt
write_dnf
write_clients
write_page
chmod -R a+rX "$draft"
rm -rf "$dist/repo"
mv "$draft" "$dist/repo"
echo "Serve $dist/repo with any web server. It is signed by $fingerprint."
