#!/bin/sh
# Writes DIR/cross-gcc, a compiler for another architecture that can link against libpam.
#
# Installing that architecture's libpam would add the architecture to dpkg, and upgrade this machine's libc to
# match. The linker needs only the names and versions of libpam's functions, which are the same everywhere, so it
# is given a library of empty functions with the names of this machine's. None of that goes into a package.
#
# usage: cross-compiler.sh TRIPLET DIR
set -eu

compiler=$1-gcc dir=$2
if ! command -v "$compiler" >/dev/null; then
	echo "$compiler was not found. On Debian, install gcc-$(echo "$1" | tr _ -) with what it recommends." >&2
	exit 1
fi
libpam=$(pkg-config --variable=libdir pam)/libpam.so
mkdir -p "$dir"
cd "$dir"

nm --dynamic --defined-only "$libpam" | awk '
	$2 == "T" && split($3, symbol, "@@") == 2 {
		print "void " symbol[1] "(void) {}" >"libpam.c"
		functions[symbol[2]] = functions[symbol[2]] symbol[1] "; "
	}
	END { for (version in functions) print version " { " functions[version] "};" }' | LC_ALL=C sort >libpam.map
"$compiler" -shared -Wl,-soname,libpam.so.0,--version-script,libpam.map -o libpam.so libpam.c

cat >cross-gcc <<EOF
#!/bin/sh
exec $compiler -L"\${0%/*}" "\$@"
EOF
chmod +x cross-gcc
